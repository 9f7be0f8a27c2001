// Package durable makes calls that survive a crash.
//
// A //retry:durable line gives an interface a generated queue. The queue stores each call
// through a [Runner], which makes the attempts under the method's own policy and limits, and
// hands the outcome to a callback. An accepted call runs at least once and its callback at
// least once, with one idempotency key throughout.
//
// The calls are kept by an [Engine]: package boltqueue for one process, or the module
// contrib/riverqueue for many.
package durable
