package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/pkg/stdcopy"
)

// ImageOf returns the digest of the image that a container was made from.
func (d *Docker) ImageOf(ctx context.Context, id string) (string, error) {
	found, err := d.api.ContainerInspect(ctx, id)
	if err != nil {
		return "", d.failure("describe the sandbox "+id, err)
	}
	return found.Image, nil
}

// Images names the images that carry a label, newest first.
func (d *Docker) Images(ctx context.Context, label string) ([]string, error) {
	found, err := d.api.ImageList(ctx, image.ListOptions{Filters: filters.NewArgs(filters.Arg("label", label))})
	slices.SortFunc(found, func(a, b image.Summary) int { return cmp.Compare(b.Created, a.Created) })
	var names []string
	for _, each := range found {
		names = append(names, slices.DeleteFunc(each.RepoTags, func(tag string) bool { return tag == "<none>:<none>" })...)
	}
	return names, d.failure("list its images", err)
}

// Dial connects to a TCP address on a container's own loopback, through a socat inside it. The container needs
// no network for that, and the host opens nothing that the container could have planted.
func (d *Docker) Dial(ctx context.Context, id, address string) (net.Conn, error) {
	return d.execIn(ctx, id, "socat", "-", "TCP:"+address+",nodelay")
}

// execIn starts a program in a container, beside its supervisor, and returns a connection to its input and output.
func (d *Docker) execIn(ctx context.Context, id string, command ...string) (net.Conn, error) {
	var link types.HijackedResponse
	created, err := d.api.ContainerExecCreate(ctx, id, container.ExecOptions{Cmd: command, AttachStdin: true, AttachStdout: true})
	if err == nil {
		link, err = d.api.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{})
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach into the sandbox: %w", err)
	}
	ours, theirs := net.Pipe()
	go func() {
		_, _ = stdcopy.StdCopy(theirs, io.Discard, link.Reader)
		_ = theirs.Close()
	}()
	go func() {
		_, _ = io.Copy(link.Conn, theirs)
		link.Close()
	}()
	return ours, nil
}

// relay starts a gateway's relay, which ends with the container.
func (d *Docker) relay(ctx context.Context, id string, gateway *Gateway) error {
	conn, err := d.execIn(ctx, id, "/bin/sh", "-c", gateway.relayScript())
	if err != nil {
		return err
	}
	return gateway.connect(conn, conn)
}

// firstProcess returns the id of a container's first process on the engine's machine, or 0.
func (d *Docker) firstProcess(id string) int {
	ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
	defer cancel()
	if found, err := d.api.ContainerInspect(ctx, id); err == nil && found.State != nil {
		return found.State.Pid
	}
	return 0
}

func (d *Docker) containersOf(ctx context.Context, home string, stoppedToo bool) ([]container.Summary, error) {
	return d.api.ContainerList(ctx, container.ListOptions{All: stoppedToo, Filters: filters.NewArgs(filters.Arg("label", labelHome+"="+home))})
}

// ContainerOn returns the id of a home's sandbox whose working folder is dir.
func (d *Docker) ContainerOn(ctx context.Context, home, dir string) (string, error) {
	found, err := d.containersOf(ctx, home, false)
	if err != nil {
		return "", d.failure("list its containers", err)
	}
	// An engine in a virtual machine names the folder by another path, which ends as the host's does.
	tail := filepath.Join(filepath.Base(filepath.Dir(dir)), filepath.Base(dir))
	for _, c := range found {
		if slices.ContainsFunc(c.Mounts, func(m container.MountPoint) bool {
			return m.Destination == Workspace && strings.HasSuffix(m.Source, "/"+tail)
		}) {
			return c.ID, nil
		}
	}
	return "", ErrGone
}
