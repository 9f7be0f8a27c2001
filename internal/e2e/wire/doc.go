// Package wire tests which requests generated wrappers repeat under the default
// conditions, over real sockets, with HTTP/1.1 and HTTP/2.
package wire

//go:generate go tool retrygen
