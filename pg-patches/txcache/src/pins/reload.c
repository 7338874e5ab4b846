/*
 * reload.c
 *		Ends every entry when a reload changes the server's settings.
 *
 * A client learns of a session's new scope only when it runs SQL, which it need not do
 * while it has hits.  So a reload that changes a setting that matters ends every entry.
 *
 * Only the holder can tell whether one has, since its settings are the server's own.  The
 * era keeps their hash, and the time up to which reloads have been accounted for.  Callers
 * hold the era's lock exclusively.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "pins/feed.h"
#include "pins/reload.h"
#include "pins/settings.h"

/* Called by the holder when it starts, and after each reload. */
void
txc_reload_check_settings(Era *era)
{
	uint64		settings = txc_settings_hash(true) | 1;

	if (era->settings != 0 && era->settings != settings)
		txc_feed_publish_everything(era, InvalidFullTransactionId);
	era->settings = settings;
	era->reloads_seen_at = GetCurrentTimestamp();
}

/* Called by each poll.  With no holder to tell what a reload has changed, any one counts. */
void
txc_reload_check_without_holder(Era *era)
{
	if (era->holder != NULL || PgReloadTime <= era->reloads_seen_at)
		return;
	txc_feed_publish_everything(era, InvalidFullTransactionId);
	era->reloads_seen_at = GetCurrentTimestamp();
}
