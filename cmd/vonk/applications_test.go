package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestAMastersURLIsNotTakenForAMissingApplicationID(t *testing.T) {
	for _, command := range []string{"wait", "logs", "kill"} {
		for _, args := range [][]string{{"vonk://127.0.0.1:1"}, {"k8s://"}, {""}, {"no-master", ""}} {
			root := newRoot()
			root.SetArgs(append([]string{command, "--master=no-master"}, args...))
			if err := root.Execute(); !strings.Contains(fmt.Sprint(err), "the application's id is missing") {
				t.Errorf("%s %q: got %v", command, args, err)
			}
		}
	}
}
