package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/client"
	"github.com/docker/docker/pkg/stdcopy"
	"github.com/docker/docker/pkg/stringid"

	"hydranet/internal/fault"
)

// Labels on every container that hydra makes.
const (
	labelHome  = "dev.hydranet.home"
	labelOwner = "dev.hydranet.owner"
)

const (
	pingTimeout   = 5 * time.Second
	removeTimeout = 30 * time.Second
)

// Docker starts sandboxes as containers, on Docker's engine or on Podman's.
type Docker struct {
	api  *client.Client
	host string
}

// NewDocker connects to the engine that the docker command would use. Close it after use; its sandboxes
// stay usable.
func NewDocker(ctx context.Context) (*Docker, error) {
	at, err := findEndpoint()
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(at.host, "ssh://") {
		return nil, fault.New("the Docker engine at %s is on another machine, which cannot mount a local folder", at.host).
			Remedy("run hydra there, or choose a local engine with DOCKER_HOST")
	}
	options := []client.Opt{client.WithHost(at.host), client.WithAPIVersionNegotiation()}
	if at.certificates != "" {
		options = append(options, client.WithTLSClientConfig(at.pem("ca"), at.pem("cert"), at.pem("key")))
	}
	api, err := client.NewClientWithOpts(options...)
	if err != nil {
		return nil, fault.New("cannot use the Docker address %s: %w", at.host, err).Remedy("correct DOCKER_HOST or the Docker context")
	}
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	ping, err := api.Ping(ctx)
	if err != nil {
		_ = api.Close()
		if errors.Is(err, fs.ErrPermission) {
			return nil, fault.New("this user may not use Docker at %s", at.host).Remedy("join the docker group, or use rootless Docker")
		}
		return nil, fault.New("no Docker engine answers at %s", at.host).Remedy("start Docker")
	}
	api.NegotiateAPIVersionPing(ping)
	return &Docker{api: api, host: at.host}, nil
}

// Name implements Backend.
func (*Docker) Name() string { return BackendDocker }

// Host is the engine's address.
func (d *Docker) Host() string { return d.host }

// Close drops the idle connections to the engine.
func (d *Docker) Close() error { return d.api.Close() }

// Engine is what matters here about a Docker engine.
type Engine struct {
	Version          string
	Rootless, Podman bool
	info             system.Info
}

// Engine asks the engine about itself.
func (d *Docker) Engine(ctx context.Context) (Engine, error) {
	info, err := d.api.Info(ctx)
	if err != nil {
		return Engine{}, d.failure("describe itself", err)
	}
	engine := Engine{Version: info.ServerVersion, Rootless: slices.Contains(info.SecurityOptions, "name=rootless"), info: info}
	if engine.Rootless {
		version, err := d.api.ServerVersion(ctx)
		if err != nil {
			return Engine{}, d.failure("tell its version", err)
		}
		engine.Podman = slices.ContainsFunc(version.Components, func(c types.ComponentVersion) bool { return strings.Contains(c.Name, "Podman") })
	}
	return engine, nil
}

// Unenforced lists the limits that the engine cannot hold on its host.
func (e Engine) Unenforced() []string {
	var gaps []string
	if !e.info.MemoryLimit {
		gaps = append(gaps, "memory is not limited")
	}
	if !e.info.CPUCfsQuota {
		gaps = append(gaps, "CPU is not limited")
	}
	if !e.info.PidsLimit {
		gaps = append(gaps, "processes are not limited")
	}
	return gaps
}

// user chooses the id in the container that is HostUser on the host.
func (e Engine) user() (user string, namespace container.UsernsMode) {
	uid, gid := HostUser()
	user = fmt.Sprintf("%d:%d", uid, gid)
	switch {
	case e.Rootless && e.Podman:
		return user, "keep-id"
	case e.Rootless:
		// Only id 0 maps to the user who runs the engine. It has no capabilities, and is not the host's root.
		return "0:0", ""
	case slices.Contains(e.info.SecurityOptions, "name=userns"):
		return user, "host"
	default:
		return user, ""
	}
}

// failure explains the error of a request to the engine, and is nil if there is none.
func (d *Docker) failure(action string, err error) error {
	if err == nil {
		return nil
	}
	return fault.New("the Docker engine at %s could not %s: %w", d.host, action, err).Remedy("check it with `hydra doctor`")
}

// containerFor turns a spec into Docker's terms. Variables are left out: they travel over the channel, where
// `docker inspect` cannot see them.
func containerFor(spec Spec, engine Engine) (*container.Config, *container.HostConfig) {
	user, namespace := engine.user()
	config := &container.Config{
		Image: spec.Image, User: user, WorkingDir: Workspace, Entrypoint: []string{"/bin/sh"}, Cmd: []string{"-s"},
		Hostname: "localhost", // the one name that resolves without a network
		// StdinOnce turns a dropped connection into end-of-file, and AutoRemove does the rest.
		OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
		Labels:      map[string]string{labelHome: spec.Owner.Home, labelOwner: spec.Owner.label()},
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
	}
	host := &container.HostConfig{
		AutoRemove: true, ReadonlyRootfs: true, NetworkMode: "none", UsernsMode: namespace, Init: new(bool),
		CapDrop: []string{"ALL"}, SecurityOpt: []string{"no-new-privileges", "label=disable"},
		LogConfig: container.LogConfig{Type: "none"}, ShmSize: spec.Limits.Scratch,
		Tmpfs: map[string]string{
			"/tmp":     fmt.Sprintf("rw,exec,nosuid,nodev,mode=1777,size=%d", spec.Limits.Scratch),
			controlDir: fmt.Sprintf("rw,nosuid,nodev,mode=1777,size=%d", controlSize),
		},
		Mounts: []mount.Mount{{Type: mount.TypeBind, Source: spec.Dir, Target: Workspace}},
	}
	largest := largestFile(spec)
	host.Ulimits = []*container.Ulimit{{Name: "fsize", Soft: largest, Hard: largest}, {Name: "core"}}
	for _, m := range spec.Mounts {
		if m.Source == "" {
			// The runtime copies the mode of the folder underneath, so only the owner can make this writable.
			host.Tmpfs[m.Target] = host.Tmpfs["/tmp"] + ",uid=" + strings.Replace(user, ":", ",gid=", 1)
			continue
		}
		host.Mounts = append(host.Mounts, mount.Mount{Type: mount.TypeBind, Source: m.Source, Target: m.Target, ReadOnly: !m.Writable})
	}
	if engine.info.MemoryLimit {
		host.Memory, host.MemorySwap = spec.Limits.Memory, spec.Limits.Memory
	}
	if engine.info.CPUCfsQuota {
		host.NanoCPUs = int64(min(spec.Limits.CPUs, float64(engine.info.NCPU)) * 1e9)
	}
	if engine.info.PidsLimit {
		host.PidsLimit = new(int64(spec.Limits.Processes))
	}
	return config, host
}

// Start implements Backend.
func (d *Docker) Start(ctx context.Context, spec Spec) (Sandbox, error) {
	box, _, err := d.start(ctx, spec)
	return box, err
}

func (d *Docker) start(ctx context.Context, spec Spec) (_ Sandbox, id string, err error) {
	if spec, err = spec.prepared(); err != nil {
		return nil, "", err
	}
	engine, err := d.Engine(ctx)
	if err != nil {
		return nil, "", err
	}
	// An engine goes on with a request whose client has left, so a cancelled create could leave a container.
	steady, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	config, host := containerFor(spec, engine)
	created, err := d.api.ContainerCreate(steady, config, host, nil, nil, "hydra-"+strings.ToLower(rand.Text()[:12]))
	if cerrdefs.IsNotFound(err) {
		return nil, "", fault.New("the image %s is not on the Docker engine at %s", spec.Image, d.host).Remedy("pull or build it, or start a new run")
	}
	if err != nil {
		return nil, "", d.failure("create a sandbox", err)
	}
	c, err := d.attach(steady, created.ID)
	if err == nil {
		c.disk = watchDisk(spec, func() int { return d.firstProcess(created.ID) })
		err = c.boot(ctx, spec)
	}
	if err != nil {
		_ = d.remove(created.ID)
		if ctx.Err() != nil {
			return nil, "", ctx.Err()
		}
		return nil, "", fault.New("a sandbox from the image %s did not start: %w", spec.Image, err).
			Remedy("the image needs /bin/sh, and the engine must be able to mount %s", spec.Dir)
	}
	if spec.Gateway != nil {
		if err := d.relay(ctx, created.ID, spec.Gateway); err != nil {
			return nil, "", errors.Join(err, c.Close())
		}
	}
	return c, created.ID, nil
}

func (d *Docker) attach(ctx context.Context, id string) (*channel, error) {
	link, err := d.api.ContainerAttach(ctx, id, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return nil, err
	}
	if err := d.api.ContainerStart(ctx, id, container.StartOptions{}); err != nil {
		link.Close()
		return nil, err
	}
	c := &channel{stdin: link.Conn, ended: make(chan struct{})}
	c.pump = func() { _, _ = stdcopy.StdCopy(&c.stdout, &c.stderr, link.Reader) }
	c.destroy = func() error {
		err := d.remove(id)
		link.Close()
		<-c.ended
		return errors.Join(err, d.api.Close())
	}
	return c, nil
}

// remove returns once the container is gone, whether this call or AutoRemove took it.
func (d *Docker) remove(id string) error {
	ctx, cancel := context.WithTimeout(context.Background(), removeTimeout)
	defer cancel()
	for {
		err := d.api.ContainerRemove(ctx, id, container.RemoveOptions{Force: true, RemoveVolumes: true})
		if cerrdefs.IsNotFound(err) {
			return nil
		}
		if !cerrdefs.IsConflict(err) {
			return d.failure("remove the sandbox "+stringid.TruncateID(id), err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}
