// Package behavior tests what each directive does to a call, through generated
// code. Each file holds annotated interfaces and the tests of their wrappers.
package behavior

//go:generate go tool retrygen ./...
