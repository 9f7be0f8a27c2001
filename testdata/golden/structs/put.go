package structs

import "context"

// Put stores a value.
//
//retry:async
//retry:durable
func (s *Store) Put(ctx context.Context, key, value string) (int, bool, error) { return 0, true, nil }

// Limited is left out of the wrapper that it returns.
//
//retry:off
func (s *Store) Limited() (*limited, error) { return newLimited(s) }
