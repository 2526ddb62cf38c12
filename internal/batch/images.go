package batch

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing/fstest"

	"hydranet/internal/sandbox"
)

// adaptation turns one of SWE-bench's images into one that a sandbox can use. Its /testbed is a clone, whose history may
// hold the fix, and the place that the project is installed from. So what was built there is kept, and the rest becomes a
// link to the workspace.
const adaptation = `FROM %s
USER 0
RUN mkdir /opt/built && cd /testbed && git ls-files -z --others --ignored --exclude-standard | tar --null -T - -cf - | tar -C /opt/built -xf - \
 && chmod -R a+rX /opt/built && cd / && rm -rf /testbed && ln -s /workspace /testbed
ENV PATH=/opt/miniconda3/envs/testbed/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
WORKDIR /
`

// restoreBuilt is the set-up of a task in such an image.
const restoreBuilt = "cp -Rn /opt/built/. ."

// publishedImage is the name under which SWE-bench publishes a task's image.
func publishedImage(id string) string {
	return "swebench/sweb.eval.x86_64." + strings.ToLower(strings.ReplaceAll(id, "__", "_1776_")) + ":latest"
}

func adaptImage(ctx context.Context, id string, offline bool) (string, error) {
	docker, err := sandbox.NewDocker(ctx)
	if err != nil {
		return "", err
	}
	defer docker.Close()
	published := publishedImage(id)
	image, err := docker.Image(ctx, published)
	if errors.Is(err, sandbox.ErrNoImage) && !offline {
		if err = docker.Pull(ctx, published); err == nil {
			image, err = docker.Image(ctx, published)
		}
	}
	if err != nil {
		return "", fmt.Errorf("cannot get %s: %w\n  check the network, or leave out --images", published, err)
	}
	recipe := fmt.Sprintf(adaptation, image.ID)
	name := "hydranet/swebench:" + IDOf(recipe)
	if _, err = docker.Image(ctx, name); errors.Is(err, sandbox.ErrNoImage) {
		_, err = docker.Build(ctx, sandbox.Build{Tag: name, Context: fstest.MapFS{"Dockerfile": {Data: []byte(recipe), Mode: 0o644}}})
	}
	return name, err
}
