package sandbox

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/image"
)

// ErrNoImage means that the engine does not hold an image.
var ErrNoImage = errors.New("no such image")

// Image is an image that the engine holds.
type Image struct {
	// ID is the digest of the image's configuration. Unlike a tag, it never moves.
	ID     string
	Labels map[string]string
	// Env holds the NAME=value pairs that it sets.
	Env []string
}

// Image looks an image up by tag or id.
func (d *Docker) Image(ctx context.Context, ref string) (Image, error) {
	found, err := d.api.ImageInspect(ctx, ref)
	if cerrdefs.IsNotFound(err) {
		return Image{}, fmt.Errorf("%w: %s", ErrNoImage, ref)
	}
	if err != nil {
		return Image{}, d.failure("look up the image "+ref, err)
	}
	result := Image{ID: found.ID}
	if found.Config != nil {
		result.Labels, result.Env = found.Config.Labels, found.Config.Env
	}
	return result, nil
}

// Pull fetches a public image for a platform, such as linux/amd64, or for the engine's own if that is "".
func (d *Docker) Pull(ctx context.Context, ref, platform string) error {
	body, err := d.api.ImagePull(ctx, ref, image.PullOptions{Platform: platform})
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = follow(body)
	return err
}

// Tag gives an image a further name.
func (d *Docker) Tag(ctx context.Context, id, name string) error {
	return d.failure("name the image "+name, d.api.ImageTag(ctx, id, name))
}

// Build describes an image to build.
type Build struct {
	// Context holds the Dockerfile and the files that it copies.
	Context    fs.FS
	Dockerfile string
	// Tag and Platform may be empty.
	Tag, Platform string
	Args          map[string]string
	Labels        map[string]string
	// Beside, if set, is a sandbox that is started for the build, and whose loopback is all the network that it has.
	Beside *Spec
}

// Build builds an image and returns its id. Unless Beside is set it uses the host's network, which works behind a
// VPN and on an engine without a bridge.
func (d *Docker) Build(ctx context.Context, b Build) (string, error) {
	network := "host"
	if b.Beside != nil {
		box, id, err := d.start(ctx, *b.Beside)
		if err != nil {
			return "", err
		}
		defer box.Close()
		network = "container:" + id
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	if err := errors.Join(writer.AddFS(b.Context), writer.Close()); err != nil {
		return "", err
	}
	options := build.ImageBuildOptions{
		Dockerfile: b.Dockerfile, Labels: b.Labels, BuildArgs: map[string]*string{},
		NetworkMode: network, Platform: b.Platform, Remove: true, ForceRemove: true,
	}
	if b.Tag != "" {
		options.Tags, options.Labels = []string{b.Tag}, map[string]string{labelName: b.Tag}
		maps.Copy(options.Labels, b.Labels)
	}
	for name, value := range b.Args {
		options.BuildArgs[name] = &value
	}
	response, err := d.api.ImageBuild(ctx, &archive, options)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	return follow(response.Body)
}

// follow reads the engine's progress messages, among which a failure arrives although the status was 200.
func follow(body io.Reader) (id string, err error) {
	var recent []string
	for decoder := json.NewDecoder(body); ; {
		var message struct {
			Stream, Error string
			Aux           struct{ ID string }
		}
		if err := decoder.Decode(&message); errors.Is(err, io.EOF) {
			return id, nil
		} else if err != nil {
			return "", err
		}
		if message.Error != "" {
			return "", errors.New(oneLine(Clip(strings.Join(append(recent, message.Error), " "), 1200)))
		}
		id = cmp.Or(message.Aux.ID, id)
		if strings.HasPrefix(message.Stream, "Step ") {
			recent = nil
		} else if strings.TrimSpace(message.Stream) != "" {
			recent = append(recent[max(0, len(recent)-4):], message.Stream)
		}
	}
}
