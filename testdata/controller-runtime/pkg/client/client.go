// Package client stands in for controller-runtime's, with the method names that crdlint looks for.
package client

import "context"

type (
	Object interface{ GetName() string }
	Patch  interface{}
	Option interface{}
)

type SubResourceWriter interface {
	Update(context.Context, Object, ...Option) error
	Patch(context.Context, Object, Patch, ...Option) error
}

type Client interface {
	Get(context.Context, string, Object, ...Option) error
	Update(context.Context, Object, ...Option) error
	Patch(context.Context, Object, Patch, ...Option) error
	Status() SubResourceWriter
	SubResource(string) SubResourceWriter
}
