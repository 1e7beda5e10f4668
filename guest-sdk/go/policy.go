// Package callward is for writing a callward policy in Go.
//
// A policy is a type with an Evaluate method. Pass one to [Export] in an init function, and run
// "callward build". It is also plain Go, so "go test" can call it on events such as [NewToolCall].
package callward

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A Policy judges events. Its exported fields are filled in from the operator's [config] table and
// data files, as encoding/json does that. A setting that it has no field for is refused.
//
// If it also has a method "Validate() error", that is called next. An error from it stops the
// folder from loading, and a [*ConfigError] says at which setting.
type Policy interface {
	// Evaluate judges one event. An error denies it as "policy_error", and a panic as "trap".
	Evaluate(event *Event) (Verdict, error)
}

// A Description is what a policy says of itself.
type Description struct {
	// Name is the policy's own name. Decisions use its file's name.
	Name    string
	Version string
	// Phases are those that it can judge. The operator may choose fewer.
	Phases []Phase
	// Rules are named so that "callward test" can list those that no scenario reaches.
	Rules []string
}

// A ConfigError is a mistake in the configuration.
type ConfigError struct {
	Message string
	// At is a JSON pointer into the [config] table, by which the host finds the line.
	At string
	// Help says how to put the mistake right.
	Help string
}

func (e *ConfigError) Error() string { return e.Message }

var exported struct {
	policy      Policy
	description Description
}

// Export makes policy, which must be a pointer, the one that this component runs. Call it from an
// init function, since main never runs.
func Export(policy Policy, description Description) {
	exported.policy = policy
	exported.description = description
}

// Configure fills a policy in from JSON and validates it, as is done at load. It is for unit tests.
func Configure(policy Policy, config string) error {
	decoder := json.NewDecoder(strings.NewReader(config))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(policy); err != nil {
		return explainDecoding(err)
	}
	if validator, ok := policy.(interface{ Validate() error }); ok {
		return validator.Validate()
	}
	return nil
}

func explainDecoding(err error) error {
	var mismatch *json.UnmarshalTypeError
	if errors.As(err, &mismatch) {
		return &ConfigError{
			Message: fmt.Sprintf("expected %s, not %s", mismatch.Type, mismatch.Value),
			At:      "/" + strings.ReplaceAll(mismatch.Field, ".", "/"),
		}
	}
	// encoding/json has no type for this error.
	if quoted, found := strings.CutPrefix(err.Error(), "json: unknown field "); found {
		if name, err := strconv.Unquote(quoted); err == nil {
			return &ConfigError{Message: "unknown setting `" + name + "`", At: child("", name)}
		}
	}
	return err
}
