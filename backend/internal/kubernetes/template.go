package kubernetes

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	documents "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// maxTemplate is near the most that Kubernetes stores for one object.
const maxTemplate = 1 << 20

// readTemplate reads a manifest as strictly as kubectl does. With no path, the pod is empty.
func readTemplate(path string) (*corev1.Pod, error) {
	if path == "" {
		return &corev1.Pod{}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxTemplate+1))
	if err != nil {
		return nil, err
	} else if len(text) > maxTemplate {
		return nil, errors.New("it is larger than 1 MiB")
	}
	manifest, err := onlyDocument(text)
	if err != nil {
		return nil, err
	}
	var kind metav1.TypeMeta
	if json.UnmarshalCaseSensitivePreserveInts(manifest, &kind) != nil {
		return nil, errors.New("it is not a manifest, with keys such as kind and spec")
	} else if kind.Kind != "" && kind.Kind != "Pod" {
		return nil, fmt.Errorf("its kind is %s, and must be Pod", kind.Kind)
	}
	var pod corev1.Pod
	unknown, err := json.UnmarshalStrict(manifest, &pod)
	if err == nil && len(unknown) > 0 {
		err = unknown[0]
	}
	return &pod, err
}

// onlyDocument returns the one YAML document in text, as JSON.
func onlyDocument(text []byte) (manifest []byte, _ error) {
	reader := documents.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for {
		document, err := reader.Read()
		if err == nil {
			document, err = yaml.YAMLToJSONStrict(document)
		}
		switch {
		case errors.Is(err, io.EOF) && manifest == nil:
			return nil, errors.New("it is empty")
		case errors.Is(err, io.EOF):
			return manifest, nil
		case err != nil:
			return nil, err
		case string(document) == "null": // only comments
		case manifest != nil:
			return nil, errors.New("it holds several documents, and must be one pod")
		default:
			manifest = document
		}
	}
}
