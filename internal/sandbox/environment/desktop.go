package environment

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sync/errgroup"

	"hydranet/deploy"
	"hydranet/internal/fault"
	"hydranet/internal/sandbox"
)

// desktopLanguages are those whose apps are detected.
var desktopLanguages = []Language{"Node", "Python"}

// hasDesktop succeeds in an image that holds all that the desktop layer adds.
const hasDesktop = `for program in bash Xvfb chromium matchbox-window-manager pgrep scrot socat websockify x11vnc xprop; do
	command -v $program || exit; done; [ -f /usr/share/novnc/vnc.html ]`

var errAppNeedsDocker = fault.New("bubblewrap cannot run an app, whose desktop is an image").Remedy("use {sandbox} docker")

// CanRunApps says why no app can be started on this machine, if none can.
func CanRunApps(ctx context.Context, backend string) error {
	if backend == sandbox.BackendBubblewrap {
		return errAppNeedsDocker
	}
	docker, err := sandbox.NewDocker(ctx)
	if err != nil {
		return fmt.Errorf("an app needs Docker, and %w", err)
	}
	return docker.Close()
}

var desktopFiles, _ = fs.Sub(deploy.Images, "images/desktop") // embedded, so it is there

func desktopName(id string) string {
	text, _ := fs.ReadFile(desktopFiles, "Dockerfile")
	return "hydranet/desktop:" + digest(id, text)[:12]
}

// withDesktop returns an image that is id with a desktop added, unless it has one.
func (o Options) withDesktop(ctx context.Context, docker *sandbox.Docker, id string) (string, error) {
	name := desktopName(id)
	if held, err := docker.Image(ctx, name); !errors.Is(err, sandbox.ErrNoImage) {
		return held.ID, err
	}
	if o.Image != "" {
		if result, err := o.runIn(ctx, docker, id, hasDesktop); err != nil || result.ExitCode == 0 {
			return id, err
		}
	}
	if o.Offline {
		return "", fault.New("the image %s is not built yet, which needs a network", name).Remedy("run once without {offline}")
	}
	o.notify("building the image %s; this happens once, and takes a few minutes", name)
	built, err := o.buildOn(ctx, docker, id, sandbox.Build{Context: desktopFiles, Tag: name, Args: map[string]string{"BASE": id}})
	if err != nil {
		return "", fault.New("the desktop could not be added to the image: %w", err).Remedy("check the network; an image of your own must be based on Debian")
	}
	return built, nil
}

// BuildDesktops adds the desktop to hydra's images for Node and Python, which it builds if the engine lacks them.
// It uses the options that BuildImage does.
func BuildDesktops(ctx context.Context, o Options) ([]Image, error) {
	docker, err := o.builder(ctx)
	if err != nil {
		return nil, err
	}
	defer docker.Close()
	images := make([]Image, len(desktopLanguages))
	var builds errgroup.Group
	for i, language := range desktopLanguages {
		builds.Go(func() error {
			_, base, err := o.ownImage(ctx, docker, o.recipe(language, ""))
			if err != nil {
				return err
			}
			id, err := o.withDesktop(ctx, docker, base)
			if err != nil {
				return err
			}
			held, err := docker.Image(ctx, id)
			images[i] = Image{desktopName(base), id, held.Labels[labelVersion], held.Labels[labelTools], held.Labels[labelChecksum]}
			return err
		})
	}
	return images, builds.Wait()
}

// MissingDesktops lists the languages for which this version's desktop image is not on the engine. Its error says
// why no app can run at all.
func MissingDesktops(ctx context.Context, baseImage string) ([]Language, error) {
	docker, err := sandbox.NewDocker(ctx)
	if err != nil {
		return nil, err
	}
	defer docker.Close()
	missing := []Language{}
	for _, language := range desktopLanguages {
		held, err := docker.Image(ctx, Options{BaseImage: baseImage}.recipe(language, "").name())
		if err == nil {
			_, err = docker.Image(ctx, desktopName(held.ID))
		}
		if errors.Is(err, sandbox.ErrNoImage) {
			missing = append(missing, language)
		} else if err != nil {
			return nil, err
		}
	}
	return missing, nil
}
