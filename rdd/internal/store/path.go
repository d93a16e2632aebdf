package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Path is a place on the disk or in a bucket.
type Path struct {
	// Bucket is like "s3://name", or empty for the disk.
	Bucket string
	// Options is the query of a bucket's URL. Messages leave it out.
	Options string
	// Name is a path on the disk, or a key. It is never escaped.
	Name string
}

// A ? is a glob's wildcard unless "name=" follows.
var urlPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^([a-zA-Z][a-zA-Z0-9+.-]*)://([^/?]*)(.*?)(?:\?([a-zA-Z][\w-]*=.*))?$`)
})

var errCredentials = errors.New("a URL must hold neither credentials nor a port, only a bucket's name: give credentials in the environment, as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a server as AWS_ENDPOINT_URL")

// commonSchemes start a URL even with a slash missing. Taken for a relative path, such an output would go to the
// local disk unnoticed.
var commonSchemes = []string{"s3", "s3a", "s3n", "gs", "azblob", "abfs", "abfss", "hdfs", "file"}

// Parse takes a path or a URL. Its errors never quote the text, which may hold a secret.
func Parse(text string) (Path, error) {
	if !isURL(text) {
		if scheme, _, found := strings.Cut(text, ":/"); found && slices.Contains(commonSchemes, strings.ToLower(scheme)) {
			return Path{}, fmt.Errorf("the URL has one slash after %s: and needs two: path.Join and filepath.Join drop one, so join its parts with +", scheme)
		}
		return Path{Name: text}, nil
	}
	m := urlPattern().FindStringSubmatch(text)
	scheme, bucket, name, options := strings.ToLower(m[1]), m[2], m[3], m[4]
	switch {
	case strings.ContainsAny(bucket, ":@"), slices.ContainsFunc(strings.Split(options, "&"), hasUser), strings.Contains(options, "Signature="):
		return Path{}, errCredentials
	case scheme == "file" && (bucket != "" || options != "" || name == ""):
		return Path{}, errors.New("a file URL is file:// and an absolute path, as in file:///data")
	case scheme == "file":
		return Path{Name: name}, nil
	case bucket == "":
		return Path{}, fmt.Errorf("the %s:// URL names no bucket", scheme)
	}
	return Path{scheme + "://" + bucket, options, strings.TrimPrefix(name, "/")}, nil
}

// hasUser reports whether an option is a URL with a user's name or password.
func hasUser(option string) bool {
	option = strings.NewReplacer("%40", "@", "%3A", ":", "%3a", ":").Replace(option)
	_, afterColon, _ := strings.Cut(option, ":")
	return strings.Contains(afterColon, "@")
}

func isURL(text string) bool { return strings.Contains(text, "://") && urlPattern().MatchString(text) }

// Absolute returns the path as executors, which have another working folder, need
// it. It has no final slash.
func (p Path) Absolute() (_ Path, err error) {
	if p.Bucket == "" {
		p.Name, err = Absolute(p.Name)
	} else {
		p.Name = strings.TrimRight(p.Name, "/")
	}
	return p, err
}

// Absolute returns the absolute form of a name on the disk. It resolves ".." as the system does. After a
// symbolic link, filepath.Abs would name another folder.
func Absolute(name string) (_ string, err error) {
	last := strings.LastIndex("/"+name+"/", "/../")
	if last < 0 {
		return filepath.Abs(name)
	}
	up, rest := name[:last+2], name[last+2:]
	if !filepath.IsAbs(up) {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		up = here + "/" + up
	}
	up, err = filepath.EvalSymlinks(up)
	return filepath.Join(up, rest), err
}

// Join returns the path of something in the folder p.
func (p Path) Join(name string) Path {
	if p.Name != "" && !strings.HasSuffix(p.Name, "/") {
		name = "/" + name
	}
	p.Name += name
	return p
}

// Folder returns p up to its last slash. A final slash counts, so the folder of "a/b/" is "a/b".
func (p Path) Folder() Path {
	end := max(strings.LastIndexByte(p.Name, '/'), 0)
	if end == 0 && p.Bucket == "" && strings.HasPrefix(p.Name, "/") {
		end = 1
	}
	p.Name = p.Name[:end]
	return p
}

// Within returns p relative to a folder that contains it.
func (p Path) Within(folder Path) string { return strings.TrimPrefix(p.Name, folder.Join("").Name) }

// Scheme is empty for the disk.
func (p Path) Scheme() string {
	scheme, _, _ := strings.Cut(p.Bucket, "://")
	return scheme
}

func (p Path) String() string {
	if p.Bucket == "" {
		return p.Name
	}
	return p.Bucket + "/" + p.Name
}

// URL returns the text that Parse turns into p.
func (p Path) URL() string {
	if p.Options == "" {
		return p.String()
	}
	return p.String() + "?" + p.Options
}
