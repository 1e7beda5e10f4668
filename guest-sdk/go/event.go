package callward

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"
)

// A Phase is the step that an agent is about to take, or has just taken.
type Phase string

// The phases, in the order of the WIT.
const (
	PhaseRequest     Phase = "request"
	PhaseLLMRequest  Phase = "llm_request"
	PhaseToolCall    Phase = "tool_call"
	PhaseToolResult  Phase = "tool_result"
	PhaseLLMResponse Phase = "llm_response"
	PhaseResponse    Phase = "response"
)

// A Turn says who is acting. The rest of the context is under the pointer "/context".
type Turn struct {
	Session string `json:"session"`
	ID      string `json:"turn"`
	// Agents is the chain of agents from the root to the caller.
	Agents      []string `json:"agents"`
	Interactive bool     `json:"interactive"`
	Background  bool     `json:"background"`
}

// A Tool says which tool. Server is empty for one of the runtime's own.
type Tool struct {
	Name   string `json:"name"`
	Server string `json:"server"`
}

// An Event is the step that a policy judges. Only the parts that it reads are copied into its
// sandbox: see [Get], [Argument] and [State].
type Event struct {
	Phase Phase
	Turn  Turn
	// Tool is empty outside the two tool phases.
	Tool Tool

	// read returns the JSON at a pointer, or nil if nothing is there.
	read func(pointer string) []byte
}

// Get decodes the value at a JSON pointer, such as "/context/actor/run_as".
//
// found is false if the value is missing or null. A value of another type is an error.
func Get[T any](event *Event, pointer string) (value T, found bool, err error) {
	text := event.read(pointer)
	if text == nil || string(text) == "null" {
		return value, false, nil
	}
	if hasStruct(reflect.TypeFor[T]()) {
		err = refuseLookalikeKeys(text)
	}
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	if err != nil {
		return value, false, fmt.Errorf("cannot read %s: %w", pointer, err)
	}
	return value, true, nil
}

// Argument decodes one of the tool call's arguments, in either tool phase, as [Get] does.
func Argument[T any](event *Event, name string) (value T, found bool, err error) {
	if event.Phase == PhaseToolResult {
		return Get[T](event, child("/request_data/arguments", name))
	}
	return Get[T](event, child("/data/arguments", name))
}

// State decodes one key of the policy's own state. A missing key gives the zero value.
func State[T any](event *Event, key string) (T, error) {
	value, _, err := Get[T](event, child("/session_state", key))
	return value, err
}

// Label returns one of the session's labels, which all of its policies share.
func (e *Event) Label(name string) (text string, found bool, err error) {
	return Get[string](e, child("/context/labels", name))
}

// Time returns the time of the event. In the sandbox, time.Now does too.
func (e *Event) Time() (time.Time, error) {
	value, _, err := Get[time.Time](e, "/time")
	return value, err
}

// Facts returns what the host found in the tool call. They are empty outside the two tool phases.
func (e *Event) Facts() (Facts, error) {
	value, _, err := Get[Facts](e, "/facts")
	return value, err
}

// CallWith returns the tool call with one argument changed, for [Verdict.Replace]. The rest of the
// call is kept exactly, long numbers too.
func (e *Event) CallWith(name string, value any) (any, error) {
	type object = map[string]json.RawMessage
	call, _, err := Get[object](e, "/data")
	if err != nil {
		return nil, err
	}
	arguments, found, err := Get[object](e, "/data/arguments")
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, fmt.Errorf("a %s has no arguments to change", e.Phase)
	}
	if arguments[name], err = json.Marshal(value); err != nil {
		return nil, err
	}
	call["arguments"], err = json.Marshal(arguments)
	return call, err
}

func child(pointer, key string) string {
	return pointer + "/" + strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
}

func hasStruct(kind reflect.Type) bool {
	switch kind.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return hasStruct(kind.Elem())
	default:
		return kind.Kind() == reflect.Struct
	}
}

// encoding/json matches a struct's fields whatever the case of a key. Given both "to" and "TO", the
// policy could judge one of them, and the tool use the other.
func refuseLookalikeKeys(text []byte) error {
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return err
	}
	for waiting := []any{value}; len(waiting) > 0; waiting = waiting[1:] {
		switch value := waiting[0].(type) {
		case []any:
			waiting = append(waiting, value...)
		case map[string]any:
			seen := map[string]bool{}
			for key, item := range value {
				folded := strings.ToLower(strings.ToUpper(key))
				if seen[folded] {
					return fmt.Errorf("two keys are %q but for their case", folded)
				}
				seen[folded] = true
				waiting = append(waiting, item)
			}
		}
	}
	return nil
}
