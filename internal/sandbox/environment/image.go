package environment

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing/fstest"

	"hydranet/deploy"
	"hydranet/internal/fault"
	"hydranet/internal/lang"
	"hydranet/internal/lang/languages"
	"hydranet/internal/release"
	"hydranet/internal/sandbox"
)

// Labels on hydra's own images.
const (
	labelVersion  = "org.opencontainers.image.version"
	labelTools    = "dev.hydranet.tools"
	labelChecksum = sandbox.LabelChecksum
)

// Language names one of hydra's images, as lang.Language names itself.
type Language string

// Languages are those that hydra has an image for. The first one's serves a project of any other kind.
var Languages = func() (names []Language) {
	for _, language := range languages.All {
		names = append(names, Language(language.Name()))
	}
	return names
}()

func (l Language) toolchain() lang.Toolchain {
	return languages.All[max(0, slices.Index(Languages, l))]
}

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

// recipe returns the image of a language's release, or of its default one if the release is "".
func (o Options) recipe(language Language, release string) recipe {
	r := recipe{language: language, base: o.BaseImage, files: fstest.MapFS{}}
	if traits := language.toolchain().Traits(); r.base == "" && release != "" && release != traits.Releases[0] {
		r.base = fmt.Sprintf(traits.BaseImage, release)
	}
	dir := "images/" + r.kind()
	entries, _ := fs.ReadDir(deploy.Images, dir)
	for _, entry := range entries {
		data, _ := fs.ReadFile(deploy.Images, dir+"/"+entry.Name()) // embedded, so it is there
		r.files[entry.Name()] = &fstest.MapFile{Data: data, Mode: 0o644}
	}
	return r
}

func (r recipe) kind() string { return lang.Slug(string(r.language)) }

func (r recipe) name() string { return "hydranet/" + r.kind() + ":" + digest(r.files, r.base)[:12] }

// BuildImage builds hydra's image for a language, whether or not the engine has it. Of the options it uses
// BaseImage, Dir, Owner and Progress.
func BuildImage(ctx context.Context, language Language, o Options) (Image, error) {
	docker, err := o.builder(ctx)
	if err != nil {
		return Image{}, err
	}
	defer docker.Close()
	return o.build(ctx, docker, o.recipe(language, ""))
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
	var names, ids []string
	for _, r := range p.recipes() {
		if name, id, err = p.ownImage(ctx, docker, r); err != nil {
			return "", "", err
		}
		names, ids = append(names, name), append(ids, id)
	}
	if len(ids) > 1 {
		id, err = p.combine(ctx, docker, ids)
	}
	return strings.Join(names, " with "), id, err
}

// recipes returns an image for each language in use, in the order of Languages, and at least one.
func (p preparation) recipes() (recipes []recipe) {
	for _, language := range Languages {
		for _, each := range p.inUse() {
			if each.Name() == string(language) {
				recipes = append(recipes, p.recipe(language, p.bestRelease(each)))
			}
		}
	}
	if len(recipes) == 0 {
		return []recipe{p.recipe(Languages[0], "")}
	}
	return recipes
}

// toolchainPackages returns the Debian packages of the toolchains that combine cannot copy into the first image.
func (p preparation) toolchainPackages() (packages []string) {
	if p.Image != "" {
		return nil
	}
	for _, r := range p.recipes()[1:] {
		packages = append(packages, r.language.toolchain().Traits().SystemPackages...)
	}
	return packages
}

// combine returns an image that is the first with the toolchains, and the variables, of the others added.
func (o Options) combine(ctx context.Context, docker *sandbox.Docker, ids []string) (string, error) {
	name := "hydranet/combined:" + digest(ids)[:12]
	if held, err := docker.Image(ctx, name); !errors.Is(err, sandbox.ErrNoImage) {
		return held.ID, err
	}
	var stages, steps string
	for i, id := range ids[1:] {
		other, err := docker.Image(ctx, id)
		if err != nil {
			return "", err
		}
		stages += fmt.Sprintf("FROM %s AS other%d\n", id, i)
		steps += fmt.Sprintf("\nCOPY --from=other%d /usr/local /usr/local", i)
		for _, pair := range other.Env {
			variable, value, _ := strings.Cut(pair, "=")
			if variable == "PATH" {
				value = "$PATH:" + value
			}
			steps += fmt.Sprintf("\nENV %s=%q", variable, value)
		}
	}
	o.notify("combining the images of the repository's languages; this happens once")
	id, err := docker.Build(ctx, sandbox.Build{Tag: name, Context: dockerfile(stages + "FROM " + ids[0] + steps)})
	if err != nil {
		return "", fault.New("the image %s could not be built: %w", name, err).Remedy("check the engine's free space, or name an image with {image}")
	}
	return id, nil
}

// ownImage returns the name and the id of one of hydra's own images.
func (o Options) ownImage(ctx context.Context, docker *sandbox.Docker, r recipe) (name, id string, err error) {
	held, err := docker.Image(ctx, r.name())
	if errors.Is(err, sandbox.ErrNoImage) {
		if o.Offline {
			return "", "", fault.New("the image %s is not built yet, which needs a network", r.name()).Remedy("run once without {offline}")
		}
		if pulled, err := o.pull(ctx, docker, r); pulled.ID != "" || err != nil {
			return r.name(), pulled.ID, err
		}
		built, err := o.build(ctx, docker, r)
		return built.Name, built.ID, err
	}
	if err != nil {
		return "", "", err
	}
	return r.name(), held.ID, o.verify(ctx, docker, r.language, r.name(), held)
}

// pull fetches an image from the image repository. It returns no image, and no error, if one must be built instead.
func (o Options) pull(ctx context.Context, docker *sandbox.Docker, r recipe) (sandbox.Image, error) {
	if o.ImageRepository == "" {
		return sandbox.Image{}, nil
	}
	name := strings.TrimSuffix(o.ImageRepository, "/") + "/" + path.Base(r.name())
	o.notify("pulling the image %s", name)
	if err := docker.Pull(ctx, name, ""); err != nil {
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
	// A Dockerfile that downloads packages declares the variables that say where the user's registry is.
	for _, pair := range r.language.toolchain().Downloads().Env {
		if name, value, _ := strings.Cut(pair, "="); strings.Contains(string(r.files["Dockerfile"].Data), "ARG "+name+"\n") && withoutCredentials(value) != "" {
			build.Args[name] = withoutCredentials(value)
		}
	}
	if bundle := o.network().config.Authorities; len(bundle) > 0 {
		r.files["ca.pem"] = &fstest.MapFile{Data: bundle, Mode: 0o644}
	}
	unlabelled, err := docker.Build(ctx, build)
	if err != nil {
		return Image{}, fault.New("the image %s could not be built: %w", name, err).Remedy("check the network, or name an image with {image}")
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
		return Image{}, fault.New("the image %s could not be labelled: %w", name, err).Remedy("run `hydra sandbox build`")
	}
	return image, nil
}

func dockerfile(text string) fs.FS {
	return fstest.MapFS{"Dockerfile": {Data: []byte(text + "\n"), Mode: 0o644}}
}

// runIn runs one script in a new sandbox of the image id.
func (o Options) runIn(ctx context.Context, docker *sandbox.Docker, id, script string) (sandbox.Result, error) {
	box, err := docker.Start(ctx, sandbox.Spec{Dir: o.Dir, Image: id, Owner: o.Owner})
	if err != nil {
		return sandbox.Result{}, err
	}
	result, err := box.Exec(ctx, sandbox.Command{Script: script})
	return result, errors.Join(err, box.Close())
}

// measure finds the facts in the image's own files.
func (o Options) measure(ctx context.Context, docker *sandbox.Docker, language Language, id string) (Image, error) {
	result, err := o.runIn(ctx, docker, id, "find /opt/hydra -type f -exec sha256sum {} + | LC_ALL=C sort | sha256sum\n"+language.toolchain().Traits().Probe)
	if err != nil {
		return Image{}, err
	}
	checksum, tools, _ := strings.Cut(strings.TrimSpace(result.Stdout), "  -\n")
	if tools, _, _ = strings.Cut(tools, "\n"); result.ExitCode != 0 || tools == "" {
		return Image{}, fault.New("the image has no working %s: %s", language, strings.TrimSpace(result.Stderr)).
			Remedy("unset HYDRA_BASE_IMAGE, and run `hydra sandbox build`")
	}
	return Image{Tools: tools, Checksum: checksum}, nil
}

// verify holds an image's labels against its files. Once is enough: a run is pinned to the digest, which covers both.
func (o Options) verify(ctx context.Context, docker *sandbox.Docker, language Language, name string, held sandbox.Image) error {
	remedy := "remove it with `docker rmi " + name + "`, and hydra will build its own"
	if held.Labels[labelChecksum] == "" {
		return fault.New("the image %s was not built by HydraNet", name).Remedy("%s", remedy)
	}
	facts, err := o.measure(ctx, docker, language, held.ID)
	if err == nil && (facts.Checksum != held.Labels[labelChecksum] || facts.Tools != held.Labels[labelTools]) {
		return fault.New("the labels of the image %s do not match its files", name).Remedy("%s", remedy)
	}
	return err
}

func (p preparation) usersImage(ctx context.Context, docker *sandbox.Docker) (string, error) {
	image, err := docker.Image(ctx, p.Image)
	if !errors.Is(err, sandbox.ErrNoImage) {
		return image.ID, err
	}
	if p.Offline {
		return "", fault.New("the image %s is not on the Docker engine at %s", p.Image, docker.Host()).Remedy("check its name, and run once without {offline}")
	}
	p.notify("pulling the image %s", p.Image)
	if err := docker.Pull(ctx, p.Image, ""); err != nil {
		return "", fault.New("the image %s is not on the Docker engine at %s, and cannot be pulled: %w", p.Image, docker.Host(), err).
			Remedy("check its name, or get it with `docker pull` or `docker build`")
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
		return "", fault.New("installing %s needs a network", list).Remedy("run once without {offline}")
	}
	p.notify("adding %s to the image; this happens once", list)
	id, err := p.buildOn(ctx, docker, id, sandbox.Build{Tag: name, Args: map[string]string{}, Context: dockerfile("FROM " + id + "\nUSER 0\n" +
		"RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends " + list +
		" && rm -rf /var/lib/apt/lists/*\nUSER 65534:65534")})
	if err != nil {
		return "", fault.New("%s could not be installed: %w", list, err).Remedy("check the names in system_packages; the image must have apt")
	}
	return id, nil
}

// NewestImage names the newest of hydra's own images on an engine, or is empty if it holds none.
func NewestImage(ctx context.Context, docker *sandbox.Docker) (string, error) {
	names, err := docker.Images(ctx, labelChecksum)
	for _, name := range names {
		if slices.ContainsFunc(Languages, func(l Language) bool { return strings.HasPrefix(name, "hydranet/"+recipe{language: l}.kind()+":") }) {
			return name, nil
		}
	}
	return "", err
}
