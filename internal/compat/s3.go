package compat

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// Objects is the part of *s3.Client that a program uses.
//
//retry:max=3 backoff=geometric(1s,2) cap=30s jitter=25%
//retry:for=Get*,Head* idempotent on=standard,5xx
type Objects interface {
	s3.HeadObjectAPIClient
	PutObject(ctx context.Context, in *s3.PutObjectInput, opts ...func(*s3.Options)) (*s3.PutObjectOutput, error)

	//retry:timeout=30s
	GetObject(ctx context.Context, in *s3.GetObjectInput, opts ...func(*s3.Options)) (*s3.GetObjectOutput, error)
}

// NewObjects wraps an S3 client.
func NewObjects(config aws.Config) (Objects, error) {
	client := s3.NewFromConfig(config, func(o *s3.Options) { o.Retryer = aws.NopRetryer{} })
	return NewObjectsWrapper(client)
}
