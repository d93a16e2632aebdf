package s3

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/vonk/vonk/rdd/internal/store"
)

// pieceServer joins the pieces of an upload. A copied piece stands as its range.
type pieceServer struct {
	mu     sync.Mutex
	pieces map[int][]byte
	object []byte
}

func (s *pieceServer) handle(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a short one shows in the object
	s.mu.Lock()
	defer s.mu.Unlock()
	switch number, _ := strconv.Atoi(r.URL.Query().Get("partNumber")); {
	case r.URL.Query().Has("uploads"):
		s.pieces = map[int][]byte{}
		fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
	case number > 0 && r.Header.Get("X-Amz-Copy-Source") != "":
		s.pieces[number] = []byte(r.Header.Get("X-Amz-Copy-Source") + " " + r.Header.Get("X-Amz-Copy-Source-Range") + "\n")
		fmt.Fprintf(w, "<CopyPartResult><ETag>%d</ETag></CopyPartResult>", number)
	case number > 0:
		s.pieces[number] = body
		w.Header().Set("ETag", fmt.Sprint(number))
	case r.Method == http.MethodPost:
		var listed struct{ Part []struct{ ETag int } }
		_ = xml.Unmarshal(body, &listed) // likewise
		s.object = nil
		for _, piece := range listed.Part {
			s.object = append(s.object, s.pieces[piece.ETag]...)
		}
		fmt.Fprint(w, "<CompleteMultipartUploadResult/>")
	case r.Method == http.MethodPut:
		s.object = body
	case r.Method == http.MethodGet:
		http.Error(w, "the object passed through the client", http.StatusBadRequest)
	}
}

func upload64KiBAtATime(t *testing.T, bucket store.Store, path store.Path, data []byte) error {
	w, err := bucket.Create(t.Context(), path)
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(data, 64<<10) {
		if _, err := w.Write(chunk); err != nil {
			w.Abort()
			return err
		}
	}
	return w.Close()
}

func TestAnUploadOfAnySizeArrivesWhole(t *testing.T) {
	data := make([]byte, 2*smallPiece+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	var server pieceServer
	bucket, path := serve(t, server.handle)
	for _, size := range []int{1, 0, smallPiece, smallPiece + 1, 2 * smallPiece, len(data)} {
		if err := upload64KiBAtATime(t, bucket, path, data[:size]); err != nil || !bytes.Equal(server.object, data[:size]) {
			t.Errorf("%d bytes arrived as %d: %v", size, len(server.object), err)
		}
	}
}

func TestAnUploadAllocatesTwoPiecesHoweverLongItIs(t *testing.T) {
	bucket, path := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, "<Result><UploadId>1</UploadId></Result>")
	})
	data := make([]byte, 60<<20)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := upload64KiBAtATime(t, bucket, path, data)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || allocated > store.UploadMemory*3/2 {
		t.Errorf("%d bytes were allocated: %v", allocated, err)
	}
}

func TestARefusedPieceFailsTheUploadAndNothingIsJoined(t *testing.T) {
	var server pieceServer
	bucket, path := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("partNumber") == "2" {
			_, _ = io.Copy(io.Discard, r.Body)
			http.Error(w, "<Error><Code>QuotaExceeded</Code></Error>", http.StatusForbidden)
			return
		}
		server.handle(w, r)
	})
	for _, size := range []int{2 * smallPiece, 3 * smallPiece, 5 * smallPiece} {
		if err := upload64KiBAtATime(t, bucket, path, make([]byte, size)); err == nil || !strings.Contains(err.Error(), "QuotaExceeded") || server.object != nil {
			t.Errorf("got %v, and an object of %d bytes", err, len(server.object))
		}
	}
}

func TestAnObjectOver5GiBIsCopiedWithinTheServer(t *testing.T) {
	var server pieceServer
	bucket, path := serve(t, server.handle)
	err := bucket.Move(t.Context(), store.File{Path: path.Join("a b"), Size: 5<<30 + 1}, path.Join("moved"))
	want := ""
	for i := range int64(6) {
		want += fmt.Sprintf("bucket%%2Fpart%%2Fa%%20b bytes=%d-%d\n", i<<30, min((i+1)<<30-1, 5<<30))
	}
	if err != nil || string(server.object) != want {
		t.Errorf("got %v, and the pieces\n%s", err, server.object)
	}
}
