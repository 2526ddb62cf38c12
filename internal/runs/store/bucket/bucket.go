// Package bucket keeps folders in an S3-compatible bucket, each as a log: object n is a tar archive of what changed
// since object n-1. One request therefore stores a whole step or nothing of it. An object is never replaced, so of two
// machines that think a folder theirs, only one can go on.
package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"hydranet/internal/fault"
)

const (
	// maxTries rides out about half a minute without the bucket.
	maxTries = 6
	// answerWithin bounds the wait for a server that has taken a request.
	answerWithin = time.Minute
	// writerKey is the metadata that says whose an object is.
	writerKey = "writer"
)

var (
	// ErrUnavailable marks every failure of the bucket.
	ErrUnavailable = errors.New("the store's bucket cannot be used")
	// ErrTakenOver means that another machine has written to a folder's log.
	ErrTakenOver = fault.New("another machine has taken this home's store over").Remedy("use that machine; `hydra store detach` makes this home one of its own")
)

// Bucket is a prefix in a bucket. Its credentials are found as AWS's own tools find theirs.
type Bucket struct {
	// URL is s3://BUCKET/PREFIX, and Endpoint the server, unless that is Amazon's.
	URL      string `json:"url"`
	Endpoint string `json:"endpoint,omitempty"`
	// Writer tells this machine's objects from another's.
	Writer string `json:"writer"`

	connect      sync.Once
	api          *s3.Client
	name, prefix string
	err          error
}

// open checks the addresses, and makes the client. It calls no server.
func (b *Bucket) open(ctx context.Context) error {
	b.connect.Do(func() {
		at, err := url.Parse(b.URL)
		if err != nil || at.Scheme != "s3" || at.Host == "" || at.User != nil || at.RawQuery != "" || at.Fragment != "" {
			b.err = fault.New("the store's address names no bucket").Remedy("write it as s3://BUCKET/PREFIX, and give its keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
			return
		}
		if server, err := url.Parse(b.Endpoint); b.Endpoint != "" && (err != nil || server.Scheme != "http" && server.Scheme != "https" || server.Host == "" || server.User != nil) {
			b.err = fault.New("the endpoint is no server's address").Remedy("write it as https://HOST:PORT, with no password")
			return
		}
		settings, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion("us-east-1"), config.WithRetryMaxAttempts(maxTries), config.WithLogger(logging.Nop{}),
			config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.ResponseHeaderTimeout = answerWithin })))
		b.name, b.prefix, b.err = at.Host, strings.Trim(at.Path, "/"), b.explain(err)
		b.api = s3.NewFromConfig(settings, func(o *s3.Options) {
			if b.Endpoint != "" {
				o.BaseEndpoint, o.UsePathStyle = &b.Endpoint, true
			}
		})
	})
	return b.err
}

func (b *Bucket) explain(err error) error {
	if err == nil {
		return nil
	}
	return fault.New("%w: %s: %w", ErrUnavailable, b.URL, err).Remedy("check that the bucket exists and its server is up, and AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION")
}

func statusOf(err error) int {
	if refused, is := errors.AsType[*awshttp.ResponseError](err); is {
		return refused.HTTPStatusCode()
	}
	return 0
}

func (b *Bucket) key(log string, n int) *string {
	return new(path.Join(b.prefix, log, fmt.Sprintf("%08d.tar", n)))
}

// put stores object n of a log, and reports false if there is one.
func (b *Bucket) put(ctx context.Context, log string, n int, content io.ReadSeeker) (bool, error) {
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return false, err
	}
	_, err := b.api.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &b.name, Key: b.key(log, n), Body: content, IfNoneMatch: new("*"), Metadata: map[string]string{writerKey: b.Writer},
	})
	if statusOf(err) == http.StatusPreconditionFailed {
		return false, nil
	}
	return err == nil, b.explain(err)
}

// writerOf says who has written object n of a log, and nothing if there is none.
func (b *Bucket) writerOf(ctx context.Context, log string, n int) (string, error) {
	found, err := b.api.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: b.key(log, n)})
	if statusOf(err) == http.StatusNotFound {
		return "", nil
	} else if err != nil {
		return "", b.explain(err)
	}
	return cmp.Or(found.Metadata[writerKey], "a stranger"), nil
}

// list returns the names directly below a folder of the prefix, in order.
func (b *Bucket) list(ctx context.Context, folder string) (names []string, _ error) {
	below := strings.TrimPrefix(path.Join(b.prefix, folder)+"/", "/")
	for pages := s3.NewListObjectsV2Paginator(b.api, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &below, Delimiter: new("/")}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, b.explain(err)
		}
		for _, object := range page.Contents {
			names = append(names, path.Base(aws.ToString(object.Key)))
		}
		for _, inner := range page.CommonPrefixes {
			names = append(names, path.Base(aws.ToString(inner.Prefix)))
		}
	}
	return names, nil
}

// Logs lists the logs whose names are folder/NAME.
func (b *Bucket) Logs(ctx context.Context, folder string) ([]string, error) {
	if err := b.open(ctx); err != nil {
		return nil, err
	}
	return b.list(ctx, folder)
}

// Has reports whether there is a log of this name.
func (b *Bucket) Has(ctx context.Context, log string) (bool, error) {
	objects, err := b.Logs(ctx, log)
	return len(objects) > 0, err
}

// Drop deletes a log. Its first object goes first, and without that the rest is no log.
func (b *Bucket) Drop(ctx context.Context, log string) error {
	objects, err := b.Logs(ctx, log)
	for _, name := range objects {
		if _, err := b.api.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: new(path.Join(b.prefix, log, name))}); err != nil {
			return b.explain(err)
		}
	}
	return err
}

// Probe makes sure that the server takes an object, and refuses to replace it.
func (b *Bucket) Probe(ctx context.Context) error {
	if err := b.open(ctx); err != nil {
		return err
	}
	log := "probe-" + b.Writer
	_, err := b.put(ctx, log, 0, strings.NewReader("first"))
	if err != nil {
		return err
	}
	replaced, err := b.put(ctx, log, 0, strings.NewReader("second"))
	if replaced {
		err = fault.New("the server of %s ignores If-None-Match, so two coordinators could overwrite each other", b.URL).Remedy("use one that has conditional writes")
	}
	return cmp.Or(err, b.Drop(ctx, log))
}
