package compat

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func objects(hc *http.Client) Objects {
	return must(NewObjects(aws.Config{
		Region:     "eu-west-1",
		HTTPClient: hc,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "id", SecretAccessKey: "secret"}, nil
		}),
	}))
}

func getObject(t *testing.T, hc *http.Client) (*s3.GetObjectOutput, error) {
	return objects(hc).GetObject(t.Context(), &s3.GetObjectInput{Bucket: new("bucket"), Key: new("key")})
}

func putObject(t *testing.T, hc *http.Client, body io.Reader) error {
	_, err := objects(hc).PutObject(t.Context(), &s3.PutObjectInput{Bucket: new("bucket"), Key: new("key"), Body: body})
	return err
}

func awsError(code string) string { return "<Error><Code>" + code + "</Code></Error>" }

func TestS3(t *testing.T) {
	check[*awshttp.ResponseError](t, recipe{
		host: "bucket.s3.eu-west-1.amazonaws.com", failure: awsError("Failed"),
		hinted:    answer(503, awsError("SlowDown")).with("x-amz-retry-after", "20000"),
		throttles: []reply{answer(503, awsError("SlowDown")), answer(400, awsError("ThrottlingException"))},
		repeatable: func(t *testing.T, hc *http.Client) error {
			out, err := getObject(t, hc)
			if err != nil {
				return err
			}
			return out.Body.Close()
		},
		write: func(t *testing.T, hc *http.Client) error { return putObject(t, hc, strings.NewReader("text")) },
	})
}

func TestS3UploadsAreWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, body := range []io.Reader{tempFile(t, "the text"), bytes.NewReader([]byte("the text"))} {
			s := throttleOnce(t, "")
			require.NoError(t, putObject(t, s.client, body))
			require.Len(t, s.hits(), 2)
			assert.Contains(t, s.hits()[1].body, "the text")
			assert.Equal(t, s.hits()[0].body, s.hits()[1].body)
		}
	})
}

func TestS3DownloadOutlivesTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		text := strings.Repeat("x", 1<<20)
		out, err := getObject(t, throttleOnce(t, text).client)
		require.NoError(t, err)
		defer out.Body.Close()
		time.Sleep(time.Minute)
		assert.Len(t, must(io.ReadAll(out.Body)), len(text))
	})
}
