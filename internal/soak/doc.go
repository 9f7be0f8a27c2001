// Package soak runs every feature at once, in several processes, while a distant
// Redis is restarted and frozen, workers are killed and stalled, and the server
// misbehaves. The test takes a few seconds unless its -duration flag asks for more,
// and its -release flag builds half of the workers from an earlier commit.
// "make soak" does both.
package soak

//go:generate go tool retrygen
