package compat

import (
	"context"
	"os"

	"github.com/google/go-github/v93/github"
)

// Repositories is the part of *github.RepositoriesService that a program uses.
//
//retry:max=3 backoff=geometric(1s,2) cap=30s jitter=5% max-retry-after=1h
//retry:for=Get* idempotent on=standard,5xx
type Repositories interface {
	Get(ctx context.Context, owner, repo string) (*github.Repository, *github.Response, error)
	CreateHook(ctx context.Context, owner, repo string, hook *github.Hook) (*github.Hook, *github.Response, error)
	UploadReleaseAsset(ctx context.Context, owner, repo string, id int64, opts *github.UploadOptions, file *os.File) (*github.ReleaseAsset, *github.Response, error)
}

// NewRepositories wraps a GitHub client.
func NewRepositories(client *github.Client) (Repositories, error) {
	return NewRepositoriesWrapper(client.Repositories)
}
