package shop

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"github.com/retrygen/retrygen/runtime/wrap"
)

// A Client calls the shop's API. Goroutines may share it.
type Client struct {
	baseURL string
	sender  sender
	exports exports
}

// Config says how to reach the shop.
type Config struct {
	BaseURL    string
	HTTPClient *http.Client
	// Login gets a new token, whenever the shop refuses the last one.
	Login func(context.Context) (token string, err error)
}

// New returns a client. Options can change its retries, and its quota, "shop".
func New(config Config, opts ...wrap.Option) (*Client, error) {
	c := &Client{baseURL: config.BaseURL}
	group := wrap.NewGroup(opts...)
	c.sender, _ = newLimited(&transport{client: config.HTTPClient, login: config.Login}, group.Option())
	c.exports, _ = newPolling(c, group.Option())
	if err := group.Err(); err != nil {
		return nil, err
	}
	return c, nil
}

// An APIError is a reply whose status is not 200.
type APIError struct{ StatusCode int }

func (e *APIError) Error() string { return fmt.Sprintf("shop: status %d", e.StatusCode) }

func (c *Client) call(ctx context.Context, method, path string, result any) error {
	req, err := http.NewRequestWithContext(ctx, method, c.baseURL+path, nil)
	if err != nil {
		return err
	}
	resp, err := c.sender.send(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return &APIError{resp.StatusCode}
	}
	return json.NewDecoder(resp.Body).Decode(result)
}

// A Product is something that the shop sells.
type Product struct{ Name string }

// Products returns all products, however many pages they fill.
func (c *Client) Products(ctx context.Context) (all []Product, _ error) {
	for cursor := ""; ; {
		var page struct {
			Products []Product
			Next     string
		}
		if err := c.call(ctx, http.MethodGet, "/products?after="+url.QueryEscape(cursor), &page); err != nil {
			return nil, err
		}
		if all, cursor = append(all, page.Products...), page.Next; cursor == "" {
			return all, nil
		}
	}
}
