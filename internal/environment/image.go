package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing/fstest"

	"hydranet/deploy"
	"hydranet/internal/release"
	"hydranet/internal/sandbox"
)

// Labels on hydra's own images.
const (
	labelVersion  = "org.opencontainers.image.version"
	labelTools    = "dev.hydranet.tools"
	labelChecksum = "dev.hydranet.sha256"
)

// Languages are those that hydra has an image for.
var Languages = []Language{Python, Node, Go}

// Image is one of hydra's own images, with the facts that its labels state.
type Image struct {
	Name     string `json:"name"`
	ID       string `json:"id"`
	Version  string `json:"version"`
	Tools    string `json:"tools"`
	Checksum string `json:"sha256"`
}

// recipe is one of hydra's images before it is built. Its name follows from its content.
type recipe struct {
	language Language
	base     string
	files    fstest.MapFS
}

func (o Options) recipe(project Project) recipe {
	r := recipe{language: cmp.Or(project.Language, Python), base: o.BaseImage, files: fstest.MapFS{}}
	// Go fetches the toolchain that a module asks for by itself.
	switch parts := strings.Split(project.Runtime, "."); {
	case r.base != "" || project.Runtime == "":
	case r.language == Python:
		r.base = "python:" + strings.Join(parts[:min(len(parts), 2)], ".") + "-slim"
	case r.language == Node:
		r.base = "node:" + parts[0] + "-slim"
	}
	dir := "images/" + r.kind()
	entries, _ := fs.ReadDir(deploy.Images, dir)
	for _, entry := range entries {
		data, _ := fs.ReadFile(deploy.Images, dir+"/"+entry.Name()) // embedded, so it is there
		r.files[entry.Name()] = &fstest.MapFile{Data: data, Mode: 0o644}
	}
	return r
}

func (r recipe) kind() string { return strings.ToLower(string(r.language)) }

func (r recipe) name() string { return "hydranet/" + r.kind() + ":" + digest(r.files, r.base)[:12] }

// BuildImage builds hydra's image for a language, whether or not the engine has it. Of the options it uses
// BaseImage, Dir, Owner and Progress.
func BuildImage(ctx context.Context, language Language, o Options) (Image, error) {
	docker, err := o.builder(ctx)
	if err != nil {
		return Image{}, err
	}
	defer docker.Close()
	return o.build(ctx, docker, o.recipe(Project{Language: language}))
}

// builder connects to the engine, and makes the folder in which an image is tried out.
func (o Options) builder(ctx context.Context) (*sandbox.Docker, error) {
	if err := errors.Join(os.MkdirAll(o.Dir, 0o755), sandbox.Adopt(o.Dir)); err != nil {
		return nil, err
	}
	return sandbox.NewDocker(ctx)
}

// image returns the name and the id of the image to run, fetching or building it if the engine lacks it.
func (p preparation) image(ctx context.Context, docker *sandbox.Docker) (name, id string, err error) {
	if p.Image != "" {
		id, err = p.usersImage(ctx, docker)
		return p.Image, id, err
	}
	r := p.recipe(p.project)
	held, err := docker.Image(ctx, r.name())
	if errors.Is(err, sandbox.ErrNoImage) {
		if p.Offline {
			return "", "", fmt.Errorf("the image %s is not built yet, which needs a network\n  run once without --offline", r.name())
		}
		if pulled, err := p.pull(ctx, docker, r); pulled.ID != "" || err != nil {
			return r.name(), pulled.ID, err
		}
		built, err := p.build(ctx, docker, r)
		return built.Name, built.ID, err
	}
	if err != nil {
		return "", "", err
	}
	return r.name(), held.ID, p.verify(ctx, docker, r.language, r.name(), held)
}

// pull fetches an image from the image repository. It returns no image, and no error, if one must be built instead.
func (o Options) pull(ctx context.Context, docker *sandbox.Docker, r recipe) (sandbox.Image, error) {
	if o.ImageRepository == "" {
		return sandbox.Image{}, nil
	}
	name := strings.TrimSuffix(o.ImageRepository, "/") + "/" + path.Base(r.name())
	o.notify("pulling the image %s", name)
	if err := docker.Pull(ctx, name); err != nil {
		o.notify("it cannot be pulled: %s", err)
		return sandbox.Image{}, ctx.Err()
	}
	pulled, err := docker.Image(ctx, name)
	if err == nil {
		err = o.verify(ctx, docker, r.language, name, pulled)
	}
	if err != nil {
		return sandbox.Image{}, err
	}
	return pulled, docker.Tag(ctx, pulled.ID, r.name())
}

func (o Options) build(ctx context.Context, docker *sandbox.Docker, r recipe) (Image, error) {
	name := r.name()
	o.notify("building the image %s; this happens once, and takes a few minutes", name)
	build := sandbox.Build{Context: r.files, Args: map[string]string{}}
	if r.base != "" {
		build.Args["BASE"] = r.base
	}
	if index := withoutCredentials(pipIndex()); index != "" && r.language == Python {
		build.Args["PIP_INDEX_URL"] = index
	}
	if bundle, err := os.ReadFile(certificateBundle()); err == nil {
		r.files["ca.pem"] = &fstest.MapFile{Data: bundle, Mode: 0o644}
	}
	unlabelled, err := docker.Build(ctx, build)
	if err != nil {
		return Image{}, fmt.Errorf("the image %s could not be built: %w\n  check the network, or name an image with --image", name, err)
	}
	// The facts are known only now, so a second build adds them, and only that one gets the name.
	image, err := o.measure(ctx, docker, r.language, unlabelled)
	if err != nil {
		return Image{}, err
	}
	image.Name, image.Version = name, release.Version()
	image.ID, err = docker.Build(ctx, sandbox.Build{
		Context: dockerfile("FROM " + unlabelled), Tag: name,
		Labels: map[string]string{labelVersion: image.Version, labelTools: image.Tools, labelChecksum: image.Checksum},
	})
	if err != nil {
		return Image{}, fmt.Errorf("the image %s could not be labelled: %w\n  run `hydra sandbox build`", name, err)
	}
	return image, nil
}

func dockerfile(text string) fs.FS {
	return fstest.MapFS{"Dockerfile": {Data: []byte(text + "\n"), Mode: 0o644}}
}

// measure finds the facts in the image's own files.
func (o Options) measure(ctx context.Context, docker *sandbox.Docker, language Language, id string) (Image, error) {
	box, err := docker.Start(ctx, sandbox.Spec{Dir: o.Dir, Image: id, Owner: o.Owner})
	if err != nil {
		return Image{}, err
	}
	result, err := box.Exec(ctx, sandbox.Command{
		Script: "find /opt/hydra -type f -exec sha256sum {} + | LC_ALL=C sort | sha256sum\n" + language.versionScript(),
	})
	if err = errors.Join(err, box.Close()); err != nil {
		return Image{}, err
	}
	checksum, tools, _ := strings.Cut(strings.TrimSpace(result.Stdout), "  -\n")
	if result.ExitCode != 0 || tools == "" {
		return Image{}, fmt.Errorf("the image has no working %s: %s\n  unset HYDRA_BASE_IMAGE, and run `hydra sandbox build`",
			language, strings.TrimSpace(result.Stderr))
	}
	return Image{Tools: tools, Checksum: checksum}, nil
}

// verify holds an image's labels against its files. Once is enough: a run is pinned to the digest, which covers both.
func (o Options) verify(ctx context.Context, docker *sandbox.Docker, language Language, name string, held sandbox.Image) error {
	remedy := "remove it with `docker rmi " + name + "`, and hydra will build its own"
	if held.Labels[labelChecksum] == "" {
		return fmt.Errorf("the image %s was not built by HydraNet\n  %s", name, remedy)
	}
	facts, err := o.measure(ctx, docker, language, held.ID)
	if err == nil && (facts.Checksum != held.Labels[labelChecksum] || facts.Tools != held.Labels[labelTools]) {
		return fmt.Errorf("the labels of the image %s do not match its files\n  %s", name, remedy)
	}
	return err
}

func (p preparation) usersImage(ctx context.Context, docker *sandbox.Docker) (string, error) {
	image, err := docker.Image(ctx, p.Image)
	if !errors.Is(err, sandbox.ErrNoImage) {
		return image.ID, err
	}
	err = errors.New("--offline forbids that")
	if !p.Offline {
		p.notify("pulling the image %s", p.Image)
		err = docker.Pull(ctx, p.Image)
	}
	if err != nil {
		return "", fmt.Errorf("the image %s is not on the Docker engine at %s, and cannot be pulled: %w\n"+
			"  check its name, or get it with `docker pull` or `docker build`", p.Image, docker.Host(), err)
	}
	image, err = docker.Image(ctx, p.Image)
	return image.ID, err
}

// withPackages returns an image that is id with Debian packages added. They come from the image's own sources,
// and nothing of the repository's takes part.
func (p preparation) withPackages(ctx context.Context, docker *sandbox.Docker, id string, packages []string) (string, error) {
	name, list := "hydranet/packages:"+digest(id, packages)[:12], strings.Join(packages, " ")
	if held, err := docker.Image(ctx, name); !errors.Is(err, sandbox.ErrNoImage) {
		return held.ID, err
	}
	if p.Offline {
		return "", fmt.Errorf("installing %s needs a network\n  run once without --offline", list)
	}
	p.notify("adding %s to the image; this happens once", list)
	id, err := docker.Build(ctx, sandbox.Build{Tag: name, Context: dockerfile("FROM " + id + "\nUSER 0\n" +
		"RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends " + list +
		" && rm -rf /var/lib/apt/lists/*\nUSER 65534:65534")})
	if err != nil {
		return "", fmt.Errorf("%s could not be installed: %w\n  check the names in system_packages; the image must have apt", list, err)
	}
	return id, nil
}

// NewestImage names the newest of hydra's own images on an engine, or is empty if it holds none.
func NewestImage(ctx context.Context, docker *sandbox.Docker) (string, error) {
	names, err := docker.Images(ctx, labelChecksum)
	for _, name := range names {
		for _, language := range Languages {
			if strings.HasPrefix(name, "hydranet/"+recipe{language: language}.kind()+":") {
				return name, nil
			}
		}
	}
	return "", err
}
