//go:build kubernetes

package kubernetes_test

import (
	"os"
	"path/filepath"
	"testing"
)

func TestADeletedPodMovesItsOutputToFallbackStorage(t *testing.T) {
	dir := sharedFolder()
	d := newNamespace(t).gatedCount("--conf", "storage.decommission.fallbackStorage.path="+dir)
	d.waitsAt("map", 2)
	must(call("DELETE", pathOf(d.executors()[0]), ""))
	d.until("the drain and a replacement", func() bool {
		return len(d.reasons("ExecutorDecommissioned")) == 1 && len(d.reasons("ExecutorAdded")) == 3
	})
	d.open("map", "reduce")
	d.until("the pod's end", func() bool { return len(d.reasons("ExecutorRemoved")) == 1 })
	if len(must(filepath.Glob(filepath.Join(dir, "*", "shuffle-*", "*")))) == 0 {
		t.Error("nothing was moved")
	}
	d.finishes()
	if launched, left := len(d.reasons("TaskStart")), must(os.ReadDir(dir)); launched != 12 || len(left) > 0 {
		t.Errorf("%d tasks were launched for two stages of six, and %v is left", launched, left)
	}
}
