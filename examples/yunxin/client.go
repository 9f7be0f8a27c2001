// Package yunxin is a client for the NetEase Yunxin IM server API.
//
// Its retries, failover, quotas and background calls all come from the directives on
// [Client]; the code written by hand makes one signed request at a time.
//
// It is not an official SDK, and has been tested only against the stand-in server
// of package standin, never against the live service.
package yunxin

import (
	"context"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/wrap"
)

//go:generate go tool retrygen

// Client is the Yunxin server API. Goroutines may share one.
//
//retry:max=1 on=connect,502,retry-after timeout=5s idempotency-key pool
//retry:inspect=blameEndpoint
//freq:for=*Account*,RefreshToken,AddFriend name=yunxin.accounts quota=100/1s mode=cluster
//freq:for=*Message name=yunxin.messages quota=100/1s mode=cluster
//freq:for=*Team name=yunxin.teams quota=100/1s mode=cluster
type Client interface {
	// CreateAccount registers an account. The server lower-cases its ID, and makes
	// up a token if it has none.
	CreateAccount(ctx context.Context, account Account) (*Account, error)
	// GetAccount returns one account.
	GetAccount(ctx context.Context, id string) (*Account, error)
	// GetAccounts returns the accounts that exist, and lists the rest as failed.
	GetAccounts(ctx context.Context, ids []string) (*Accounts, error)
	// UpdateAccount changes what update sets.
	UpdateAccount(ctx context.Context, id string, update AccountUpdate) (*Account, error)
	// RefreshToken gives an account a new token, and returns it.
	RefreshToken(ctx context.Context, id string) (string, error)
	// AddFriend makes two accounts friends, or asks one to agree to it.
	AddFriend(ctx context.Context, request FriendRequest) (*Friend, error)

	// SendMessage sends one message.
	//
	//retry:async
	//retry:durable=yunxin.SendMessage
	SendMessage(ctx context.Context, conversation Conversation, message Message) (*SentMessage, error)
	// RecallMessage takes back the message with that server ID.
	RecallMessage(ctx context.Context, conversation Conversation, id int64, recall Recall) error
	// SendBatch sends one message to as many as 500 accounts.
	//
	//freq:name=batch quota=120/1m mode=cluster
	SendBatch(ctx context.Context, batch Batch) (*SentBatch, error)

	// CreateTeam makes a team, and lists those who could not be invited.
	CreateTeam(ctx context.Context, team NewTeam) (*CreatedTeam, error)
	// GetTeam returns one team.
	GetTeam(ctx context.Context, id int64, teamType TeamType) (*Team, error)
	// InviteToTeam invites accounts, and lists those who could not be.
	InviteToTeam(ctx context.Context, invitation Invitation) (*Invited, error)
}

// New returns a client that retries, fails over and keeps to the app's quotas.
//
// It counts the quotas in memory, so a program should share one client. Processes
// share them through [wrap.WithLimiter].
func New(config Config, opts ...wrap.Option) (*ClientWrapper, error) {
	members, err := newMembers(config)
	if err != nil {
		return nil, err
	}
	return NewClientPool(members, append([]wrap.Option{wrap.WithLimiter(freq.New())}, opts...)...)
}
