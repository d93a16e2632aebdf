package settings_test

import (
	"testing"

	"github.com/vonk/vonk/rdd/internal/settings"
)

func TestSecretsAreHiddenByNameAndWithinValues(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{"AWS_SECRET_ACCESS_KEY", "abc", "(hidden)"},
		{"db_Password", "abc", "(hidden)"},
		{"SLACK_WEBHOOK", "https://hooks.example/abc", "(hidden)"},
		{"DB", "postgres://ann:abc@db:5432/shop", "postgres://(hidden)@db:5432/shop"},
		{"DB", "postgres://ann:a/b@c#?@db/shop", "postgres://(hidden)@db/shop"},
		{"DB", "ann:abc@tcp(db:3306)/shop", "ann:(hidden)@tcp(db:3306)/shop"},
		{"DB", "host=db password='a b' user=ann", "host=db password=(hidden) user=ann"},
		{"REPO", "https://abc@git.example/x", "https://(hidden)@git.example/x"},
		{"DATA", "https://s.example/x?X-Amz-Signature=abc&part=1", "https://s.example/x?X-Amz-Signature=(hidden)&part=1"},
		{"CONFIG", `{"apiKey": "a b", "n": 1}`, `{"apiKey": (hidden), "n": 1}`},
		{"HEADER", "Authorization: Bearer abcdefghij", "Authorization: (hidden)"},
		{"HEADER", "Bearer abcdefghij", "Bearer (hidden)"},
		{"ARGS", "-v --api-token abc -n 1", "-v --api-token (hidden) -n 1"},
		{"PATH", "/bin:/usr/bin", "/bin:/usr/bin"},
		{"PEERS", "vonk://a:7077,b:7077", "vonk://a:7077,b:7077"},
	} {
		s, err := settings.Parse(map[string]string{"executorEnv." + c.key: c.value})
		if err != nil {
			t.Fatal(err)
		}
		if got := s.Shown()[0]; got.Value != c.want || got.Default {
			t.Errorf("%s=%s is shown as %+v, want %s", c.key, c.value, got, c.want)
		}
	}
}
