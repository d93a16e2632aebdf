package store

import (
	"bytes"
	"os"
	"testing"
)

func TestALockStoredByVersion1NamesItsHolder(t *testing.T) {
	text, err := os.ReadFile("../../../test/compat/testdata/stored/lock-1")
	if err != nil {
		t.Fatal(err)
	}
	want := Holder{
		description: "process 4711 on build-3", pid: 4711, host: "build-3",
		processTable: "6f1c2b7e-0d54-4a8b-9c3e-5e2a7d81f0b6 pid:[4026531836]",
		attempt:      Attempt{"app-20261231023011-0003-e7a1b54689dd", 2},
	}
	if got := ParseHolder(text); got != want {
		t.Errorf("got %+v", got)
	}
	newer := bytes.Replace(text, []byte("vonk-lock 1"), []byte("vonk-lock 12"), 1)
	if got := ParseHolder(newer); got != (Holder{description: want.description}) {
		t.Errorf("a lock of another version gave %+v", got)
	}
}
