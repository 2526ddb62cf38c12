// Package deploy carries the sandbox images' build files inside the binary.
package deploy

import "embed"

// Images holds a folder for each image, with its Dockerfile and what that copies.
//
//go:embed images
var Images embed.FS
