// Package compat wraps real third-party SDKs with retrygen, one file an SDK.
// Its tests run each as docs/sdks.md prints it, with only the HTTP transport
// swapped for one that reaches a scripted server.
package compat

//go:generate go tool retrygen
