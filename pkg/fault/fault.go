// Package fault describes what is wrong in the terms that conditions, Events and the command line share.
package fault

import (
	"errors"
	"fmt"
)

// Fault is a problem or a warning. Its message names the object, the cause and the fix, and holds no secret.
type Fault struct {
	// Reason is a stable CamelCase identifier, listed in docs/conditions.md.
	Reason  string
	Message string
	// Permanent marks bad input, which no retry can fix.
	Permanent bool
}

func (f *Fault) Error() string { return f.Message }

// New returns a fault that may pass by itself.
func New(reason, format string, args ...any) *Fault {
	return &Fault{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Invalid returns a fault that lasts until someone changes the input.
func Invalid(reason, format string, args ...any) *Fault {
	return &Fault{Reason: reason, Message: fmt.Sprintf(format, args...), Permanent: true}
}

// From returns err as a fault, with the given reason unless it wraps a fault with its own.
func From(err error, reason string) *Fault {
	if inner, ok := errors.AsType[*Fault](err); ok {
		return &Fault{Reason: inner.Reason, Message: err.Error(), Permanent: inner.Permanent}
	}
	return &Fault{Reason: reason, Message: err.Error()}
}
