package callward

import (
	"encoding/json"
	"errors"
	"testing"
)

func TestAnArgumentIsFoundByItsExactName(t *testing.T) {
	arguments := map[string]any{"Amount": 1, "a/b": []int{7}, "none": nil}
	for _, event := range []*Event{NewToolCall("pay", arguments), NewToolResult("pay", arguments, 0)} {
		for name, want := range map[string]bool{"Amount": true, "amount": false, "a/b": true, "none": false} {
			if _, found, err := Argument[any](event, name); found != want || err != nil {
				t.Errorf("%s: found %v, %v", name, found, err)
			}
		}
		if _, _, err := Argument[string](event, "Amount"); err == nil {
			t.Error("a number was read as text")
		}
	}
}

func TestKeysThatDifferOnlyInCaseCannotFillAStruct(t *testing.T) {
	type mail struct{ Users []string }
	for _, twin := range []string{"USERS", "uſers"} {
		event := NewToolCall("send", map[string]any{"all": []any{Fields{"users": nil, twin: nil}}})
		if _, _, err := Argument[[]mail](event, "all"); err == nil {
			t.Errorf("%s was let by", twin)
		}
		if _, _, err := Argument[[]map[string]any](event, "all"); err != nil {
			t.Error(err)
		}
	}
}

func TestChangingOneArgumentKeepsLongNumbers(t *testing.T) {
	event := NewToolCall("t", map[string]any{"id": uint64(18446744073709551615), "note": "a"})
	call, _ := event.CallWith("note", "b")
	text, _ := json.Marshal(call)
	if string(text) != `{"arguments":{"id":18446744073709551615,"note":"b"},"name":"t"}` {
		t.Error(string(text))
	}
}

func TestVerdictsFromOneStartShareNoUpdates(t *testing.T) {
	start := Allow().Set("a", 1).Set("b", 1).Set("c", 1)
	first, _ := start.Set("first", 1), start.Set("second", 1)
	if first.StateUpdates[3].Key != "first" {
		t.Error(first.StateUpdates)
	}
}

type limited struct {
	Limits struct {
		Most int `json:"most"`
	} `json:"limits"`
}

func (*limited) Evaluate(*Event) (Verdict, error) { return Abstain(), nil }

func TestAMistakeInTheConfigurationHasItsPlace(t *testing.T) {
	for config, at := range map[string]string{`{"limits": {"most": "5"}}`: "/limits/most", `{"limts": 1}`: "/limts"} {
		var problem *ConfigError
		if err := Configure(&limited{}, config); !errors.As(err, &problem) || problem.At != at {
			t.Errorf("%s: %#v", config, err)
		}
	}
}
