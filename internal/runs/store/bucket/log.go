package bucket

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/gofrs/flock"

	"hydranet/internal/disk"
	"hydranet/internal/fault"
)

// Save returns once the log holds the folder as it is. If it does already, no server is called.
func (b *Bucket) Save(ctx context.Context, f Folder) error {
	lock := flock.New(filepath.Join(f.Dir, lockFile))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	for saved := f.readLedger(b.Writer); ; {
		now, err := f.scan()
		if err != nil || maps.Equal(now, saved.Files) {
			return err
		}
		if now, err = f.snapshot(now); err == nil {
			err = b.extend(ctx, f, saved, now)
		}
		if !errors.Is(err, errMoved) {
			return err
		}
	}
}

func (b *Bucket) extend(ctx context.Context, f Folder, saved ledger, now map[string]stamp) error {
	if err := b.open(ctx); err != nil {
		return err
	}
	spool, err := os.CreateTemp(f.Dir, disk.TempPrefix)
	if err != nil {
		return err
	}
	defer spool.Close()
	if err := errors.Join(os.Remove(spool.Name()), f.archive(spool, saved.Files, now)); err != nil {
		return err
	}
	for n := saved.Next; ; {
		if stored, err := b.put(ctx, f.Log, n, spool); err != nil {
			return err
		} else if stored {
			return f.writeLedger(ledger{b.Writer, n + 1, now})
		}
		// A crash may have kept this machine's own objects out of the ledger.
		if n, err = b.ownEnd(ctx, f.Log, n); err != nil {
			return err
		}
	}
}

// ownEnd returns the first free number of a log from n on, unless the object before that is another machine's.
func (b *Bucket) ownEnd(ctx context.Context, log string, n int) (int, error) {
	for last := b.Writer; ; n++ {
		writer, err := b.writerOf(ctx, log, n)
		if err == nil && writer == "" && last != b.Writer {
			err = ErrTakenOver
		}
		if last = writer; err != nil || writer == "" {
			return n, err
		}
	}
}

// Owns returns ErrTakenOver if another machine has gone on with a folder's log. It also fails if the log has gone.
func (b *Bucket) Owns(ctx context.Context, f Folder) error {
	if err := b.open(ctx); err != nil {
		return err
	}
	next := f.readLedger(b.Writer).Next
	if next > 0 {
		if writer, err := b.writerOf(ctx, f.Log, next-1); err != nil {
			return err
		} else if writer == "" {
			return fault.New("%w: %s has lost what was saved to it", ErrUnavailable, b.URL).Remedy("stop `hydra serve`, and run `hydra store attach` again, which saves everything anew")
		}
	}
	_, err := b.ownEnd(ctx, f.Log, next)
	return err
}

// ErrIncomplete means that a log lacks an object: the bucket has lost it, or a Drop was cut short.
var ErrIncomplete = errors.New("an object is missing from the bucket")

// Restore fills a folder from its log, and ends with an empty object, at which the last writer's next Save fails.
func (b *Bucket) Restore(ctx context.Context, f Folder) error {
	if err := errors.Join(b.open(ctx), os.MkdirAll(f.Dir, 0o700)); err != nil {
		return err
	}
	objects, err := b.list(ctx, f.Log)
	if err != nil {
		return err
	}
	for n := 0; ; n++ {
		err := b.apply(ctx, f, n)
		if errors.Is(err, ErrIncomplete) && n > 0 && n >= len(objects) {
			var fenced bool
			if fenced, err = b.put(ctx, f.Log, n, strings.NewReader("")); fenced {
				return f.settle(ledger{Writer: b.Writer, Next: n + 1})
			} else if err == nil {
				err = b.apply(ctx, f, n) // the last writer is still at work
			}
		}
		if err != nil {
			return err
		}
	}
}

func (b *Bucket) apply(ctx context.Context, f Folder, n int) error {
	object, err := b.api.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: b.key(f.Log, n)})
	if statusOf(err) == http.StatusNotFound {
		return fault.New("%w: %s", ErrIncomplete, *b.key(f.Log, n)).Remedy("put it back from a backup, and take over again in an empty HYDRA_HOME")
	} else if err != nil {
		return b.explain(err)
	}
	defer object.Body.Close()
	if err := f.extract(object.Body); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, object.Body) // the checksum is compared at the end
	return b.explain(err)
}

// settle records that the log holds the folder as it is, once its names are on disk too.
func (f Folder) settle(l ledger) (err error) {
	if l.Files, err = f.scan(); err != nil {
		return err
	}
	for name, seen := range l.Files {
		if seen == (stamp{}) {
			err = errors.Join(err, disk.Sync(filepath.Join(f.Dir, name)))
		}
	}
	if err != nil {
		return err
	}
	return f.writeLedger(l)
}
