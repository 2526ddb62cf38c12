package environment

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"testing/fstest"

	"hydranet/deploy"
	"hydranet/internal/sandbox"
)

// image returns the name and the id of the image to run, fetching or building it if the engine lacks it.
func (p preparation) image(ctx context.Context, docker *sandbox.Docker) (name, id string, err error) {
	if p.Image != "" {
		id, err = p.usersImage(ctx, docker)
		return p.Image, id, err
	}
	files := imageFiles("python")
	name = "hydranet/python:" + digest(files, p.BaseImage)[:12]
	if image, err := docker.Image(ctx, name); !errors.Is(err, sandbox.ErrNoImage) {
		return name, image.ID, err
	}
	p.notify("building the image %s; this happens once, and takes a few minutes", name)
	build := sandbox.Build{Context: files, Tag: name, Args: map[string]string{}}
	if p.BaseImage != "" {
		build.Args["BASE"] = p.BaseImage
	}
	if index, err := url.Parse(os.Getenv("PIP_INDEX_URL")); err == nil && index.Host != "" {
		index.User = nil
		build.Args["PIP_INDEX_URL"] = index.String()
	}
	if bundle, err := os.ReadFile(certificateBundle()); err == nil {
		files["ca.pem"] = &fstest.MapFile{Data: bundle, Mode: 0o644}
	}
	if id, err = docker.Build(ctx, build); err != nil {
		return "", "", fmt.Errorf("the image %s could not be built: %w\n  check the network, or name an image with --image", name, err)
	}
	return name, id, nil
}

func (p preparation) usersImage(ctx context.Context, docker *sandbox.Docker) (string, error) {
	image, err := docker.Image(ctx, p.Image)
	if !errors.Is(err, sandbox.ErrNoImage) {
		return image.ID, err
	}
	p.notify("pulling the image %s", p.Image)
	if err := docker.Pull(ctx, p.Image); err != nil {
		return "", fmt.Errorf("the image %s is not on the Docker engine at %s, and pulling it failed: %w\n"+
			"  check its name, or get it with `docker pull` or `docker build`", p.Image, docker.Host(), err)
	}
	image, err = docker.Image(ctx, p.Image)
	return image.ID, err
}

// imageFiles returns an image's build context.
func imageFiles(kind string) fstest.MapFS {
	files := fstest.MapFS{}
	entries, _ := fs.ReadDir(deploy.Images, "images/"+kind)
	for _, entry := range entries {
		data, _ := fs.ReadFile(deploy.Images, "images/"+kind+"/"+entry.Name()) // embedded, so it is there
		files[entry.Name()] = &fstest.MapFile{Data: data, Mode: 0o644}
	}
	return files
}

// certificateBundle returns the host's list of trusted authorities, which a company's proxy is part of, or "".
func certificateBundle() string {
	for _, file := range []string{
		os.Getenv("SSL_CERT_FILE"), os.Getenv("REQUESTS_CA_BUNDLE"), os.Getenv("PIP_CERT"),
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
	} {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			return file
		}
	}
	return ""
}
