package structs

import (
	"net/http"

	"github.com/retrygen/retrygen/testdata/golden/structs/sdk"
)

//retry:default
type Bare struct{}

func (Bare) hidden() error { return nil }

//retry:default
type Defined http.Client

//retry:default
type Pointer = *http.Client

//retry:default
type Chat = sdk.Client

type Handler func() error

//retry:default
func (Handler) Call() error { return nil }

type Store struct{}

//retry:default
func (Store) Get() error { return nil }

//retry:default
func (Store) do() error { return nil }

//retry:wrapper=other
func (Store) Put() error { return nil }

type Shop = Store

//retry:default
func (Shop) Buy() error { return nil }

//retry:default wrapper=no-name
type Broken interface{ Get() error }

//retry:default wrapper=Store
type Taken interface{ Get() error }

//retry:default
type Embeds struct{ *Missing }

// retry:Max 3
// retry: max 3
// freq:limit: 10/1s
// retry:"3"
type Reformatted interface{ Get() error }
