
-- Reservations. A ledger sends a job that has no row only once its id is reserved for it, which is
-- for good. Asking twice does no harm.

-- `is_telling` is for ids that may have been paid, which are taken before any others, and `is_done`
-- says that they were the last. A job `has_gap` if its ledger was restored.
--
-- Returns the places, from 1, of the ids that another ledger has (`machine`, and its `gateway_id`)
-- and of those that are reserved in doubt. The place 0 comes first, with the holder's serial or
-- else the `obstacle` for which nothing was done.
CREATE OR REPLACE FUNCTION bursar_reserve(own_holder bigint, is_telling boolean, is_done boolean,
    ids text[] DEFAULT '{}', created_mss bigint[] DEFAULT '{}', gateway_ids text[] DEFAULT '{}',
    had_rows boolean[] DEFAULT '{}', has_gaps boolean[] DEFAULT '{}')
RETURNS TABLE (nth bigint, machine text, gateway_id text, doubt_ms bigint, serial bigint,
    obstacle text)
LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    me bursar_holders;
    doubt timestamptz;
    replaced text[];
BEGIN
    PERFORM bursar_lock(true), bursar_settle_restart(false);
    SELECT * INTO STRICT me FROM bursar_holders WHERE holder = own_holder;
    nth := 0;
    IF NOT is_telling THEN
        obstacle := bursar_table_obstacle();
        doubt := (SELECT doubt_since FROM bursar_database);
    END IF;

    -- A ledger that was restored or moved has the ids of the one that it replaces, once that is no
    -- member.
    WITH former AS MATERIALIZED (
        SELECT v.id, (SELECT name FROM bursar_machines
                      WHERE holder = v.holder AND released_at IS NULL LIMIT 1) AS member
        FROM unnest(ids, created_mss, has_gaps) AS a (id, created_ms, has_gap)
        JOIN bursar_reservations v ON v.id = a.id JOIN bursar_holders h USING (holder)
        WHERE v.holder <> own_holder AND CASE
            WHEN a.has_gap THEN h.origin = me.origin OR h.name = me.name
            ELSE h.origin = me.origin AND v.created_at = to_timestamp(a.created_ms / 1000.0) END)
    SELECT coalesce(array_agg(id), '{}'), coalesce(bursar_reserve.obstacle, min(format(
        'machine "%s" has ids of this ledger; if this is its restored copy, run `bursar postgres '
        'release %1$s`', member)) FILTER (WHERE member IS NOT NULL AND NOT is_telling))
    INTO replaced, obstacle FROM former;
    IF bursar_reserve.obstacle IS NOT NULL THEN
        RETURN NEXT;
        RETURN;
    END IF;
    UPDATE bursar_holders SET serial = serial + 1, seen_at = now(), has_told = has_told OR is_done
    WHERE holder = own_holder RETURNING serial INTO serial;
    RETURN NEXT;

    -- If the id was reserved for an earlier job, this ledger has forgotten that one.
    UPDATE bursar_reservations v
    SET holder = own_holder, created_at = a.created_at, had_row = false,
        doubt_since = CASE WHEN v.created_at = a.created_at THEN v.doubt_since
                           ELSE least(v.doubt_since, v.created_at) END
    FROM (SELECT id, to_timestamp(ms / 1000.0) AS created_at
          FROM unnest(ids, created_mss) AS a (id, ms)) a
    WHERE NOT is_telling AND v.id = a.id AND
          ((v.holder = own_holder AND v.created_at <> a.created_at) OR
           v.id IN (SELECT unnest(replaced)));

    RETURN QUERY
    WITH asked AS MATERIALIZED (
        SELECT a.*, v.holder, v.doubt_since, coalesce(v.gateway_id, j.gateway_id) AS their_id,
               CASE WHEN v.holder <> own_holder
                    THEN (SELECT name FROM bursar_holders WHERE holder = v.holder)
                    WHEN v.holder IS NULL AND
                         (j.number IS NOT NULL AND j.due_at IS NULL OR
                          j.claimed_at IS NOT NULL AND NOT (a.had_row AND j.state = 'new'))
                    THEN coalesce((SELECT name FROM bursar_machines WHERE tenure = j.tenure), '')
               END AS other
        FROM unnest(ids, created_mss, gateway_ids, had_rows)
                 WITH ORDINALITY AS a (id, created_ms, own_id, had_row, place)
        LEFT JOIN bursar_reservations v ON v.id = a.id
        LEFT JOIN bursar_jobs j ON j.id = a.id AND j.repeat = 0),
    taken AS (
        INSERT INTO bursar_reservations
        SELECT id, own_holder, to_timestamp(created_ms / 1000.0), own_id, doubt, had_row
        FROM asked WHERE holder IS NULL AND other IS NULL)
    SELECT place, other, their_id,
           floor(extract(epoch FROM coalesce(doubt_since, doubt)) * 1000)::bigint,
           NULL::bigint, NULL::text
    FROM asked
    WHERE NOT had_row AND CASE
        WHEN other IS NOT NULL THEN id NOT IN (SELECT unnest(replaced))
        ELSE NOT is_telling AND
             (doubt_since IS NOT NULL OR (holder IS NULL AND doubt IS NOT NULL)) END;
END $$;
