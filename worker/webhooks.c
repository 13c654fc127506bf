/* The request that takes events to a receiver: one event, or an array of them. */
#include "base/json.h"
#include "store/jobs/reports.h"
#include "worker/worker_state.h"

void webhook_begin(call *made, const delivery *leased, event_id id, span rendered)
{
    bool is_array = made->route->receiver->max_array_events != 0;
    made->event = leased->event;
    made->event_id = id;
    buffer_add_text(&made->request.body, is_array ? "[" : "");
    buffer_add_span(&made->request.body, rendered);
}

bool webhook_is_full(const call *made)
{
    return 1 + made->further_events.length / sizeof(further_delivery) >=
           made->route->receiver->max_array_events;
}

bool webhook_add(call *made, const delivery *leased, span rendered)
{
    if (made->request.body.length + rendered.length + strlen(",]") >
        made->route->receiver->max_array_bytes)
        return false;
    json_put_raw(&made->request.body, NULL, rendered);
    buffer_add(&made->further_events, &(further_delivery){ leased->event, leased->fence },
               sizeof(further_delivery));
    return true;
}

void webhook_finish(call *made)
{
    const receiver_settings *receiver = made->route->receiver;
    event_id id = made->event_id;
    if (receiver->max_array_events != 0) {
        json_close(&made->request.body, ']');
        id = event_array_id(buffer_span(&made->request.body));
    }
    request_sign_as_webhook(&made->request, &receiver->secret, &receiver->previous_secret, id.text,
                            made->began);
}
