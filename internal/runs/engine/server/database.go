package server

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"time"

	"go.temporal.io/server/common/config"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"

	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/runs/engine"
)

const (
	schema = sqlite.Version + "/" + sqlite.VisibilityVersion
	// retention is, in effect, forever: only `hydra gc` removes a run.
	retention = 100 * 365 * 24 * time.Hour
)

func openDatabase(files engine.Files) (*config.SQL, error) {
	path := files.Path(engine.DatabaseFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := createDatabase(files); err != nil {
			return nil, fmt.Errorf("cannot create %s: %w", path, err)
		}
	}
	recorded, _ := os.ReadFile(files.Path(engine.SchemaFile))
	if found := strings.TrimSpace(string(recorded)); !isOlder(found) {
		return nil, fault.New("%s has the schema %q, and this hydra reads %q", path, found, schema).Remedy("use the hydra that wrote it, or a later one")
	} else if found != schema {
		if err := upgradeDatabase(files); err != nil {
			return nil, fault.New("cannot bring %s from the schema %q to %q: %w", path, found, schema, err).Remedy("nothing is lost; check the free space, or use the hydra that wrote it")
		}
	}
	return connection(path, map[string]string{"journal_mode": "wal", "synchronous": "FULL", "busy_timeout": "10000"}), nil
}

// createDatabase builds the file under another name, because the schema's set-up is no transaction.
func createDatabase(files engine.Files) error {
	temp := files.Path(engine.DatabaseFile + ".new")
	for _, stale := range []string{temp, files.Path(engine.DatabaseFile + "-wal"), files.Path(engine.DatabaseFile + "-shm")} {
		_ = os.Remove(stale)
	}
	database := connection(temp, map[string]string{"journal_mode": "off", "synchronous": "off"})
	namespace, err := sqlite.NewNamespaceConfig(clusterName, engine.Namespace, false, engine.SearchAttributes)
	if err != nil {
		return err
	}
	namespace.Detail.Config.Retention = durationpb.New(retention)
	if err := sqlite.SetupSchema(database); err != nil {
		return err
	}
	if err := sqlite.CreateNamespaces(database, namespace); err != nil {
		return err
	}
	if err := errors.Join(disk.Sync(temp), disk.Write(files.Path(engine.SchemaFile), []byte(schema+"\n"))); err != nil {
		return err
	}
	if err := os.Rename(temp, files.Path(engine.DatabaseFile)); err != nil {
		return err
	}
	return disk.Sync(files.Dir)
}

// connection escapes the path, which the plugin puts into a URI as it is.
func connection(path string, pragmas map[string]string) *config.SQL {
	pragmas["mode"] = "rwc"
	return &config.SQL{PluginName: sqliteplugin.PluginName, DatabaseName: (&url.URL{Path: path}).EscapedPath(), ConnectAttributes: pragmas}
}
