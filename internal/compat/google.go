package compat

import (
	"context"

	"google.golang.org/api/tasks/v1"
)

// Tasks gives Google's call builders the form of methods.
//
//retry:max=3 backoff=geometric(1s,2) cap=30s jitter=25%
//retry:for=Get idempotent on=standard,5xx
type Tasks interface {
	Get(ctx context.Context, list, id string) (*tasks.Task, error)
	Insert(ctx context.Context, list string, task *tasks.Task) (*tasks.Task, error)
}

type googleTasks struct{ service *tasks.Service }

func (g googleTasks) Get(ctx context.Context, list, id string) (*tasks.Task, error) {
	return g.service.Tasks.Get(list, id).Context(ctx).Do()
}

func (g googleTasks) Insert(ctx context.Context, list string, task *tasks.Task) (*tasks.Task, error) {
	return g.service.Tasks.Insert(list, task).Context(ctx).Do()
}
