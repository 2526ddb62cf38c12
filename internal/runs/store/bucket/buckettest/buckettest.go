// Package buckettest starts a real S3-compatible server for a test.
package buckettest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"hydranet/internal/sandbox/sandboxtest"
)

// Name is the server's one bucket.
const Name = "homes"

const keyID, secret = "tester", "a-secret-for-the-tests"

// Env lets a client in, and keeps it from looking for keys anywhere else.
var Env = []string{
	"AWS_ACCESS_KEY_ID=" + keyID, "AWS_SECRET_ACCESS_KEY=" + secret, "AWS_EC2_METADATA_DISABLED=true",
	"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
}

// Start runs SeaweedFS on loopback until the test ends, and returns its endpoint.
func Start(t testing.TB) string {
	// Not t.TempDir: a socket's path must be short.
	dir, err := os.MkdirTemp("", "hydra-s3-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	users := fmt.Sprintf(`{"identities": [{"name": "tester", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin"]}]}`, keyID, secret)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "users.json"), []byte(users), 0o600))
	args := strings.Fields(`server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=64 -volume.max=64
		-volume.minFreeSpace=0 -master.electionTimeout=1s -s3 -s3.config=users.json -s3.port.iceberg=0 -s3.localSocket=s3.sock -filer.localSocket=filer.sock`)
	var endpoint string
	var held []net.Listener
	for _, port := range strings.Fields("master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc s3.port.grpc s3.port") {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		held, endpoint = append(held, listener), "http://"+listener.Addr().String()
		args = append(args, fmt.Sprintf("-%s=%d", port, listener.Addr().(*net.TCPAddr).Port))
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(t, err)
	defer log.Close()
	server := exec.Command(sandboxtest.Tool(t, "bin/weed"), args...)
	server.Dir, server.Env, server.Stdout, server.Stderr = dir, []string{"HOME=" + dir}, log, log
	for _, listener := range held {
		require.NoError(t, listener.Close())
	}
	require.NoError(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })

	api := s3.New(s3.Options{
		BaseEndpoint: &endpoint, UsePathStyle: true, Region: "us-east-1", RetryMaxAttempts: 1, Credentials: credentials.NewStaticCredentialsProvider(keyID, secret, ""),
	})
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		_, _ = api.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new(Name)})
		if _, err = api.PutObject(t.Context(), &s3.PutObjectInput{Bucket: new(Name), Key: new("ready"), Body: strings.NewReader(strings.Repeat("x", 1<<16))}); err == nil {
			return endpoint
		} else if time.Now().After(deadline) {
			said, _ := os.ReadFile(log.Name())
			t.Fatalf("SeaweedFS takes no object: %v\n%s", err, said)
		}
	}
}
