package output

import (
	"context"

	"github.com/vonk/vonk/rdd/internal/store"
)

// A supervised driver may be started again after it has saved, and even after it has succeeded, if its worker is
// lost with the news. A Save in mode New would then refuse the folder in every later attempt. So _SUCCESS names the
// attempt that has created the folder, and a later attempt replaces that folder. Any other publish drops the name.

// mayReplaceOwn reports whether the job asks for a new folder, and may take that of an earlier attempt instead. If
// resume.dir knows of a Save to the folder, the program may be saving there twice, which must stay an error.
func (f *Folder) mayReplaceOwn(own store.Attempt) bool {
	return f.wantsNew && own.Number > 1 && (f.options.Rerun == nil || !f.options.Rerun.HasSaved)
}

// lookForCreator comes before the lock is taken, since mode New refuses a folder without locking it.
func (f *Folder) lookForCreator(ctx context.Context) {
	if own := store.SessionOf(ctx).Attempt; f.mayReplaceOwn(own) {
		text, _ := readSuccess(ctx, f.store, f.path) // after an error the mode stays New
		f.chooseMode(text, own)
	}
}

// chooseMode takes the text of _SUCCESS.
func (f *Folder) chooseMode(text string, own store.Attempt) {
	if !f.mayReplaceOwn(own) {
		return
	}
	f.options.Mode = New
	if own.Supersedes(publisherIn(text).creator) {
		f.options.Mode = Overwrite
	}
}
