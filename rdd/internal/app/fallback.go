package app

import (
	"context"
	"fmt"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/rdd/internal/fallback"
	"github.com/vonk/vonk/rdd/internal/settings"
	"github.com/vonk/vonk/rdd/internal/store"
)

// addFallbackStorage makes the application's folder in fallback storage, if that is set. Executors
// get that folder as the value of the setting.
func (d *Driver) addFallbackStorage(ctx context.Context, config *backend.Config, description cluster.ApplicationDescription) error {
	s := d.settings
	if s.FallbackPath == (store.Path{}) || s.Master.Kind == settings.Local {
		return nil
	}
	storage, err := fallback.Create(d.Graph.Driver.Session.Attach(ctx), s.FallbackPath, d.log)
	if err != nil {
		return settings.Invalid(fmt.Errorf("setting %s: cannot write to %s: %w", settings.FallbackKey, s.FallbackPath, err))
	}
	s.FallbackPath, description.Settings[settings.FallbackKey] = storage.Folder, storage.Folder.URL()
	d.closers, config.Stages.FallbackStorage = append(d.closers, storage), true
	config.Prepare = append(config.Prepare, func(_ context.Context, driver *backend.Driver) error {
		driver.Blocks.UseFallback(storage)
		return nil
	})
	return nil
}

func fallbackStorage(s *settings.Settings) blocks.FallbackStorage {
	if s.FallbackPath == (store.Path{}) {
		return nil
	}
	return fallback.Storage{Folder: s.FallbackPath}
}
