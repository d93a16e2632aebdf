package launcher

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/vonk/vonk/backend/internal/monitor/logs"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/appfiles"
	"github.com/vonk/vonk/rpcenv"
)

const (
	logService = "executor-logs"
	// retainedLogs is for how many ended applications a worker keeps logs.
	retainedLogs = 100
	// retainedTails is for how many executors a worker without a work folder keeps the end of the
	// output.
	retainedTails = 32
)

type logRequest struct {
	standalone.ExecutorKey
	At logs.Place
}

// FetchLog asks a worker for a page of a log. The executor may have ended.
func FetchLog(ctx context.Context, env *rpcenv.Env, worker string, key standalone.ExecutorKey, at logs.Place) (logs.Page, error) {
	return rpcenv.Call[logs.Page](ctx, env, worker, logService, logRequest{key, at})
}

type executorTail struct {
	key standalone.ExecutorKey
	log *logs.Tail
}

func (l *ProcessLauncher) readLog(r logRequest) (logs.Page, error) {
	if l.config.WorkDir != "" {
		return logs.In(l.config.WorkDir).Page(r.App, r.Executor, r.At)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, tail := range l.tails {
		if tail.key == r.ExecutorKey {
			return tail.log.Page(r.At)
		}
	}
	return logs.Page{}, logs.ErrNoLog
}

// openTail returns the output for an executor without a log file. It goes to the worker's standard
// error, and its end is kept in memory.
func (l *ProcessLauncher) openTail(key standalone.ExecutorKey) io.Writer {
	l.mu.Lock()
	defer l.mu.Unlock()
	oldest := slices.IndexFunc(l.tails, func(t executorTail) bool { return l.children[t.key] == nil })
	if len(l.tails) >= retainedTails && oldest >= 0 {
		l.tails = slices.Delete(l.tails, oldest, oldest+1)
	}
	tail := &logs.Tail{}
	l.tails = append(l.tails, executorTail{key, tail})
	return io.MultiWriter(tail, os.Stderr)
}

// openLog also removes the logs of the oldest applications.
func (l *ProcessLauncher) openLog(app, path string) (_ io.Writer, closeLog func(), _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	dir := logs.In(l.config.WorkDir)
	apps := appfiles.NewestFirst(string(dir))
	for _, old := range apps[min(len(apps), retainedLogs):] {
		if l.openLogs[old.Name()] == 0 {
			_ = os.RemoveAll(filepath.Join(string(dir), old.Name()))
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, nil, err
	}
	l.openLogs[app]++
	return file, func() {
		_ = file.Close()
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.openLogs[app]--; l.openLogs[app] == 0 {
			delete(l.openLogs, app)
		}
	}, nil
}
