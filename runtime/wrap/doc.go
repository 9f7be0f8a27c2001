// Package wrap joins retries and limits for the code that retrygen generates.
//
// Users need its options, which a generated constructor takes: they share a
// limiter, change the compiled-in values, and report what the wrapper does. An
// option that matches nothing, or leaves an invalid value, is a constructor error.
// A [Group] gives one set of options to many wrappers, a [Member] is one upstream
// of a pool, and [Transport] shows a wrapper the replies that its SDK hides.
//
// The rest is called by generated code.
package wrap
