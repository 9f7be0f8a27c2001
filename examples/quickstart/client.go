// Package quickstart is the smallest SDK built with retrygen.
package quickstart

import "context"

//go:generate go tool retrygen

// Client is an API for users and their messages.
//
//retry:max=3
//freq:quota=100/1s mode=cluster
type Client interface {
	//retry:idempotent
	GetUser(ctx context.Context, id string) (*User, error)

	//freq:quota=10/1m key=msg.From mode=cluster
	Send(ctx context.Context, msg *Message) error
}

// A User can send and receive messages.
type User struct {
	Name string `json:"name"`
}

// A Message is text from one user to another.
type Message struct {
	From string `json:"from"`
	To   string `json:"to"`
	Text string `json:"text"`
}
