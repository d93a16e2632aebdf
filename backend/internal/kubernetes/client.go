package kubernetes

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/vonk/vonk/backend/internal/kubernetes/pods"
)

// newScheme knows core/v1 alone. The typed clients of client-go would register
// every API group, at each start of the command.
func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, corev1.AddToScheme(scheme)
}

// findCluster looks where kubectl does: in the kubeconfig, and then at the service account of the pod
// that this process runs in. The master URL replaces only the server's address.
func findCluster(s pods.Settings) (config *rest.Config, namespace string, err error) {
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{CurrentContext: s.Context})
	if config, err = loader.ClientConfig(); err == nil {
		namespace, _, err = loader.Namespace()
	}
	switch {
	case clientcmd.IsEmptyConfig(err) && s.Server == "":
		return nil, "", errors.New("k8s:// names no cluster: there is no current context in $KUBECONFIG or ~/.kube/config, and this is not a pod with a service account")
	case err != nil && !clientcmd.IsEmptyConfig(err):
		return nil, "", fmt.Errorf("kubeconfig: %w", err)
	case err != nil, strings.HasPrefix(s.Server, "http://"): // credentials never travel in the clear
		config = &rest.Config{}
	}
	config.Host = cmp.Or(s.Server, config.Host)
	return config, cmp.Or(s.Namespace, namespace, corev1.NamespaceDefault), nil
}

func newClient(config *rest.Config, scheme *runtime.Scheme) (*rest.RESTClient, error) {
	config.APIPath, config.GroupVersion, config.UserAgent = "/api", &corev1.SchemeGroupVersion, "vonk"
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.QPS = -1 // calls are made one at a time
	config.WarningHandler = rest.NewWarningWriter(os.Stderr, rest.WarningWriterOptions{Deduplicate: true})
	return rest.RESTClientFor(config)
}
