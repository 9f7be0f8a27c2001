//retry:for=Store.* max=9 jitter=10% wrapper=Retried
package base

type Store interface{ Put(key string) error }
