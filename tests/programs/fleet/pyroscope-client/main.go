// Makes one call with Pyroscope's generated client, which Grafana's data source also uses.
//
//	pyroscope-client URL METHOD < request.json > response.json
//
// The call itself travels as Connect with binary protobuf; JSON is only for the test's convenience.
package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"

	"connectrpc.com/connect"
	"github.com/grafana/pyroscope/api/gen/proto/go/push/v1/pushv1connect"
	"github.com/grafana/pyroscope/api/gen/proto/go/querier/v1/querierv1connect"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

func call[In, Out any](method func(context.Context, *connect.Request[In]) (*connect.Response[Out], error)) error {
	text, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	request := new(In)
	if err := protojson.Unmarshal(text, any(request).(proto.Message)); err != nil {
		return err
	}
	response, err := method(context.Background(), connect.NewRequest(request))
	if err != nil {
		return err
	}
	fmt.Println(protojson.Format(any(response.Msg).(proto.Message)))
	return nil
}

func run(url, method string) error {
	querier := querierv1connect.NewQuerierServiceClient(http.DefaultClient, url)
	switch method {
	case "Push":
		return call(pushv1connect.NewPusherServiceClient(http.DefaultClient, url, connect.WithSendGzip()).Push)
	case "ProfileTypes":
		return call(querier.ProfileTypes)
	case "LabelNames":
		return call(querier.LabelNames)
	case "LabelValues":
		return call(querier.LabelValues)
	case "Series":
		return call(querier.Series)
	case "SelectSeries":
		return call(querier.SelectSeries)
	case "SelectMergeStacktraces":
		return call(querier.SelectMergeStacktraces)
	case "SelectMergeProfile":
		return call(querier.SelectMergeProfile)
	case "GetProfileStats":
		return call(querier.GetProfileStats)
	case "SelectHeatmap":
		return call(querier.SelectHeatmap)
	}
	return fmt.Errorf("unknown method %s", method)
}

func main() {
	if err := run(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
