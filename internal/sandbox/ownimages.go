package sandbox

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
)

const (
	// labelName holds the name that Build gave an image. An image built on it inherits the label, and has another name.
	labelName = "dev.hydranet.name"
	// LabelChecksum is on hydra's image of a language, and on all that is built on it.
	LabelChecksum = "dev.hydranet.sha256"
)

// ownName matches the names that hydra gives, which end in a hash of the recipe.
var ownName = regexp.MustCompile(`^hydranet/[a-z]+:[0-9a-f]{10,12}$`)

// OwnImage is an image that hydra has built.
type OwnImage struct {
	Name, ID string
	// Bytes leaves out the layers that it shares with other images, if the engine tells.
	Bytes int64
}

// isOwn goes by the name and a label together. Earlier releases did not set labelName.
func isOwn(name string, labels map[string]string) bool {
	given, named := labels[labelName]
	return ownName.MatchString(name) && (given == name || !named && labels[LabelChecksum] != "")
}

// OwnImages lists the images that hydra has built, newest first, so that each comes before those that it is built on.
func (d *Docker) OwnImages(ctx context.Context) (own []OwnImage, err error) {
	found, err := d.api.ImageList(ctx, image.ListOptions{SharedSize: true, Filters: filters.NewArgs(filters.Arg("reference", "hydranet/*"))})
	slices.SortStableFunc(found, func(a, b image.Summary) int { return int(b.Created - a.Created) })
	for _, each := range found {
		for _, name := range each.RepoTags {
			if name = strings.TrimPrefix(name, "localhost/"); isOwn(name, each.Labels) {
				own = append(own, OwnImage{Name: name, ID: each.ID, Bytes: each.Size - max(0, each.SharedSize)})
			}
		}
	}
	return own, d.failure("list its images", err)
}

// RemoveImage takes an image's name away. The engine deletes it unless it has another, and refuses if a container has it.
func (d *Docker) RemoveImage(ctx context.Context, own OwnImage) error {
	_, err := d.api.ImageRemove(ctx, own.Name, image.RemoveOptions{PruneChildren: true})
	return d.failure("remove the image "+own.Name, err)
}
