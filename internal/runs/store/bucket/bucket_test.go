package bucket

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	mathrand "math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"hydranet/internal/disk"
	"hydranet/internal/runs/store/bucket/buckettest"
)

func folder(t *testing.T, log string) Folder {
	return Folder{Dir: t.TempDir(), Log: log, Keeps: func(name string) bool { return name != "work" }}
}

func write(t *testing.T, f Folder, name, content string) {
	require.NoError(t, disk.Write(filepath.Join(f.Dir, name), []byte(content)))
}

// contents has each file's text and time, and each folder.
func contents(t *testing.T, f Folder) map[string]string {
	all := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(f.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if info, _ := entry.Info(); entry.IsDir() {
			all[name] = "a folder"
		} else if text, _ := os.ReadFile(filepath.Join(f.Dir, name)); name[0] != '.' {
			all[name] = fmt.Sprint(string(text), info.ModTime().UnixNano())
		}
		return err
	}))
	return all
}

func TestABucket(t *testing.T) {
	endpoint := buckettest.Start(t)
	for _, variable := range buckettest.Env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	machine := func() *Bucket {
		return &Bucket{URL: "s3://" + buckettest.Name + "/a team", Endpoint: endpoint, Writer: rand.Text()}
	}
	restored := func(t *testing.T, log string) (*Bucket, Folder) {
		b, f := machine(), folder(t, log)
		require.NoError(t, b.Restore(t.Context(), f))
		return b, f
	}

	t.Run("gives back what seeded changes have left, from one machine to the next", func(t *testing.T) {
		for seed := range uint64(4) {
			random, log := mathrand.New(mathrand.NewPCG(seed, 0)), fmt.Sprint("runs/", seed)
			b, f := machine(), folder(t, log)
			write(t, f, "first", "")
			for i := range 40 {
				name := fmt.Sprintf("d%d/e%d/f é%d", random.IntN(2), random.IntN(2), random.IntN(3))
				switch random.IntN(8) {
				case 0:
					require.NoError(t, os.RemoveAll(filepath.Join(f.Dir, name[:2+3*random.IntN(2)])))
				case 1:
					require.NoError(t, os.MkdirAll(filepath.Join(f.Dir, "empty", fmt.Sprint(i)), 0o700))
				case 2, 3:
					require.NoError(t, b.Save(t.Context(), f))
				case 4:
					require.NoError(t, b.Save(t.Context(), f))
					want := contents(t, f)
					b, f = restored(t, log)
					require.Equal(t, want, contents(t, f), "seed %d, change %d", seed, i)
				default:
					write(t, f, name, strings.Repeat("x", i))
				}
			}
		}
	})

	t.Run("leaves out locks, temporary files and what the folder does not keep", func(t *testing.T) {
		f := folder(t, "picky")
		for _, name := range []string{"deadlock", "worker.lock", "work/file", ".tmp-1"} {
			write(t, f, name, "text")
		}
		require.NoError(t, machine().Save(t.Context(), f))
		_, f = restored(t, "picky")
		require.Len(t, contents(t, f), 2)
		require.FileExists(t, filepath.Join(f.Dir, "deadlock"))
	})

	t.Run("takes nothing more from a machine that has been replaced", func(t *testing.T) {
		old, f := machine(), folder(t, "contested")
		write(t, f, "file", "old")
		require.NoError(t, old.Save(t.Context(), f))
		require.NoError(t, old.Owns(t.Context(), f))
		heir, inherited := restored(t, "contested")
		write(t, f, "file", "too late")
		require.ErrorIs(t, old.Save(t.Context(), f), ErrTakenOver)
		require.ErrorIs(t, old.Owns(t.Context(), f), ErrTakenOver)

		// Neither is misled by the loss of its ledger.
		for _, lost := range []Folder{f, inherited} {
			require.NoError(t, os.Remove(filepath.Join(lost.Dir, ledgerFile)))
		}
		require.ErrorIs(t, old.Save(t.Context(), f), ErrTakenOver)
		write(t, inherited, "other", "new")
		require.NoError(t, heir.Save(t.Context(), inherited))
		_, last := restored(t, "contested")
		require.Equal(t, contents(t, inherited), contents(t, last))
	})

	t.Run("holds each of several writers' files when its save returns", func(t *testing.T) {
		b, f := machine(), folder(t, "busy")
		var writers sync.WaitGroup
		for i := range 8 {
			writers.Go(func() { write(t, f, fmt.Sprint("steps/", i), "done"); require.NoError(t, b.Save(t.Context(), f)) })
		}
		writers.Wait()
		_, back := restored(t, "busy")
		require.Equal(t, contents(t, f), contents(t, back))

		require.NoError(t, b.Drop(t.Context(), "busy"))
		require.ErrorIs(t, machine().Restore(t.Context(), folder(t, "busy")), ErrIncomplete)
	})

	t.Run("never passes a part of a log off as the whole", func(t *testing.T) {
		for lost := range 2 {
			b, f := machine(), folder(t, fmt.Sprint("holed", lost))
			for i := range 3 {
				write(t, f, fmt.Sprint(i), "text")
				require.NoError(t, b.Save(t.Context(), f))
			}
			_, err := b.api.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: &b.name, Key: b.key(f.Log, lost)})
			require.NoError(t, err)
			require.ErrorIs(t, machine().Restore(t.Context(), folder(t, f.Log)), ErrIncomplete)
			left, err := b.Logs(t.Context(), f.Log)
			require.NoError(t, err)
			require.Len(t, left, 2)
			require.NoError(t, b.Drop(t.Context(), f.Log))
			require.ErrorContains(t, b.Owns(t.Context(), f), "has lost what was saved")
		}
	})

	t.Run("is refused with its cause", func(t *testing.T) {
		require.NoError(t, machine().Probe(t.Context()))
		target, _ := url.Parse(endpoint)
		careless := httptest.NewServer(&httputil.ReverseProxy{
			Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(target); r.Out.Host = r.In.Host },
			ModifyResponse: acceptAnyPut,
		})
		defer careless.Close()
		for cause, b := range map[string]*Bucket{
			"names no bucket":       {URL: "homes/team"},
			"no server's address":   {URL: "s3://homes", Endpoint: "s3.example.org"},
			"ignores If-None-Match": {URL: "s3://homes", Endpoint: careless.URL, Writer: "w"},
		} {
			require.ErrorContains(t, b.Probe(t.Context()), cause)
		}
		t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
		err := machine().Probe(t.Context())
		require.ErrorIs(t, err, ErrUnavailable)
		require.ErrorContains(t, err, "SignatureDoesNotMatch")
	})
}

func acceptAnyPut(r *http.Response) error {
	if r.StatusCode == http.StatusPreconditionFailed {
		r.StatusCode = http.StatusOK
	}
	return nil
}
