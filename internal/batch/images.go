package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing/fstest"

	"hydranet/internal/contract"
	"hydranet/internal/fault"
	"hydranet/internal/sandbox"
)

// adaptation turns one of SWE-bench's images into one that a sandbox can use. Its /testbed is a clone, whose history may
// hold the fix, and the place that the project is installed from. So what was built there is kept, and the rest becomes a
// link to the workspace. The locale is the one that the harness makes for django's tests.
const adaptation = `FROM %s
USER 0
RUN mkdir /opt/built && cd /testbed && git ls-files -z --others --ignored --exclude-standard | tar --null -T - -cf - | tar -C /opt/built -xf - \
 && chmod -R a+rX /opt/built && cd / && rm -rf /testbed && ln -s /workspace /testbed
RUN localedef -i en_US -f UTF-8 en_US.UTF-8 || true
ENV PATH=/opt/miniconda3/envs/testbed/bin:$PATH
WORKDIR /
`

// restoreBuilt is the set-up of a task in such an image.
const restoreBuilt = "cp -Rn /opt/built/. ."

// adaptedImages starts the name of each adapted image. Only this machine's engine has them.
const adaptedImages = "hydranet/swebench:"

// publishedImage is the name under which SWE-bench publishes a task's image.
func publishedImage(t Task) string {
	return cmp.Or(t.Hidden.Image, "swebench/sweb.eval.x86_64."+strings.ToLower(strings.ReplaceAll(t.ID, "__", "_1776_"))+":latest")
}

// platformOf returns the one platform that a published image exists for, which its name tells, or "" for any other image.
func platformOf(image string) string {
	for part, platform := range map[string]string{"sweb.eval.x86_64.": "linux/amd64", "sweb.eval.arm64.": "linux/arm64"} {
		if strings.Contains(image, part) {
			return platform
		}
	}
	return ""
}

// chooseImage settles the image of one of SWE-bench's tasks. Whoever named it, one with a clone in /testbed is adapted.
func (b *Batch) chooseImage(ctx context.Context, t Task, settings *contract.Settings) error {
	if b.Request.Images && t.Settings["image"] == "" {
		settings.Image = publishedImage(t)
	}
	if settings.Image == "" {
		return nil
	}
	adapted, err := b.adaptImage(ctx, settings.Image, settings.Offline)
	if adapted != "" {
		settings.Sandbox, settings.Image, settings.Setup = "", adapted, cmp.Or(t.Settings["setup"], restoreBuilt)
	}
	return err
}

// adaptImage returns "" for an image that needs no adapting.
func (b *Batch) adaptImage(ctx context.Context, ref string, offline bool) (string, error) {
	docker, err := sandbox.NewDocker(ctx)
	if err != nil {
		return "", err
	}
	defer docker.Close()
	image, err := docker.Image(ctx, ref)
	if errors.Is(err, sandbox.ErrNoImage) && !offline {
		if err = docker.Pull(ctx, ref, platformOf(ref)); err == nil {
			image, err = docker.Image(ctx, ref)
		}
	}
	if err != nil {
		return "", fault.New("cannot get %s: %w", ref, err).Remedy("check its name and the network, or run the task without an image")
	}
	recipe := fmt.Sprintf(adaptation, image.ID)
	name := adaptedImages + IDOf(recipe)
	if _, err = docker.Image(ctx, name); !errors.Is(err, sandbox.ErrNoImage) {
		return name, err
	}
	dir, err := os.MkdirTemp(b.Dir, "image-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	spec := sandbox.Spec{Dir: dir, Image: image.ID, Owner: sandbox.Owner{Home: b.home.ID}}
	if cloned, err := holdsClone(ctx, docker, spec); err != nil || !cloned {
		return "", err
	}
	_, err = docker.Build(ctx, sandbox.Build{
		Tag: name, Platform: platformOf(ref), Beside: &spec, Context: fstest.MapFS{"Dockerfile": {Data: []byte(recipe), Mode: 0o644}},
	})
	return name, err
}

func holdsClone(ctx context.Context, docker *sandbox.Docker, spec sandbox.Spec) (bool, error) {
	if err := sandbox.Adopt(spec.Dir); err != nil {
		return false, err
	}
	box, err := docker.Start(ctx, spec)
	if err != nil {
		return false, err
	}
	result, err := box.Exec(ctx, sandbox.Command{Script: "[ -e /testbed/.git ] && [ ! -L /testbed ]"})
	return result.ExitCode == 0, errors.Join(err, box.Close())
}
