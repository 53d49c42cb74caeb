package anycapi

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"strings"
)

// A typeMeta is an object's kind and API version. The group is blank if it is not known.
type typeMeta struct {
	group, version, kind string
}

var versionName = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?$`)

func isRead(version string) bool { return version == "v1beta1" || version == "v1beta2" }

// impliedBy reads a Go type, since a client leaves TypeMeta blank. By convention the type
// is named after the kind, and its package after the version.
func impliedBy(t reflect.Type) typeMeta {
	if t.Kind() == reflect.Map || strings.HasPrefix(t.Name(), "Unstructured") {
		return typeMeta{}
	}
	version := path.Base(t.PkgPath())
	if !isRead(version) && !versionName.MatchString(version) {
		version = ""
	}
	return typeMeta{version: version, kind: t.Name()}
}

// asStated lets what an object says of itself outrank what was implied.
func (t typeMeta) asStated(apiVersion, kind string) typeMeta {
	if t.kind = cmp.Or(kind, t.kind); apiVersion != "" {
		t.group, t.version = path.Dir(apiVersion), path.Base(apiVersion)
	}
	return t
}

// coreGroup is what path.Dir makes of the apiVersion "v1".
const coreGroup = "."

func (t typeMeta) isControlPlane() bool {
	return strings.HasSuffix(t.kind, kindControlPlane) || t.group == "controlplane.cluster.x-k8s.io" && !strings.HasSuffix(t.kind, "Template")
}

func (t typeMeta) validate() error {
	group, known := "cluster.x-k8s.io", isRead(t.version)
	switch _, isPreset := providers[t.kind]; {
	case t.kind == "":
		return errors.New("kind: not set")
	case t.kind == kindNode:
		group, known = coreGroup, t.version == "v1"
	case isPreset:
		group = "controlplane.cluster.x-k8s.io"
	case t.isControlPlane():
		return nil // the contract's fields are the same in every version
	case t.kind != kindCluster && t.kind != kindMachine && t.kind != kindSet && t.kind != kindDeployment && t.kind != kindHealthCheck:
		return errors.New("kind: not a Cluster, a control plane, a Machine, its set, deployment or health check, or a Node")
	}
	if t.group != "" && t.group != group || t.version != "" && !known {
		return fmt.Errorf("apiVersion %q is not supported", path.Join(t.group, t.version))
	}
	return nil
}
