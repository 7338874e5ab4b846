/*
 * client.c
 *		Messages that ride along with a statement's own reply.
 *
 * Nothing here allocates or fails, so it is safe after commit.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "port/pg_bitutils.h"
#include "port/pg_bswap.h"

#include "client.h"

#define PARAMETER_STATUS_MESSAGE 'S'

/*
 * PgBouncer needs a status message whole in its buffer, and before it had a way to move one
 * that lay across the buffer's end, it hung on any longer than this, header included.
 */
#define MAX_STATUS_MESSAGE 64
#define MESSAGE_HEADER 5

/* The bytes of a text that fit its first message, and each further one. */
#define FIRST_PIECE 40
#define PIECE		45

/* The same with no PgBouncer in between.  Pgpool-II copies a status into 1,024 bytes. */
#define LONG_PIECE	960

static bool takes_long_pieces;

/* Takes the process ID that the client was given as it connected.  PgBouncer makes up its own. */
void
txc_client_knows_us_as(int pid)
{
	takes_long_pieces = pid == MyProcPid;
}

static void
send_status(const char *name, const char *value, int length)
{
	char		body[MAX_STATUS_MESSAGE + LONG_PIECE];
	int			name_size = strlen(name) + 1;
	StringInfoData message = {.data = body, .len = name_size + length + 1, .cursor = PARAMETER_STATUS_MESSAGE};

	Assert(message.len <= (takes_long_pieces ? sizeof(body) : MAX_STATUS_MESSAGE - MESSAGE_HEADER));
	memcpy(body, name, name_size);
	memcpy(body + name_size, value, length);
	body[name_size + length] = '\0';
	pq_endmessage_reuse(&message);
}

/* Sends a value that is in the client's encoding, and fits one message. */
void
txc_send_status(const char *name, const char *value)
{
	send_status(name, value, strlen(value));
}

/* Moves each digit into a byte of its own, and makes characters of all eight at once. */
static uint64
eight_digits(uint64 number)
{
	uint64		ones = UINT64CONST(0x0101010101010101);

	number = (number | number << 16) & UINT64CONST(0x0000FFFF0000FFFF);
	number = (number | number << 8) & UINT64CONST(0x00FF00FF00FF00FF);
	number = (number | number << 4) & 15 * ones;
	return pg_hton64(number + '0' * ones + ('a' - '9' - 1) * ((number + 6 * ones) >> 4 & ones));
}

/* Writes at least so many digits, which may be 16 at most, and returns their end. */
char *
txc_write_hex(char *target, uint64 number, int digits)
{
	uint64		text[] = {eight_digits(number >> 32), eight_digits((uint32) number)};

	if (number != 0)
		digits = Max(digits, pg_leftmost_one_pos64(number) / 4 + 1);
	memcpy(target, (char *) text + sizeof(text) - digits, digits);
	return target + digits;
}

/* The client decodes each piece by itself, so none may end inside a character. */
static int
piece_length(const char *at, int left, int limit, const char *first_non_ascii)
{
	if (left > limit && at + limit > first_non_ascii)
		return pg_encoding_mbcliplen(pg_get_client_encoding(), at, left, limit);
	return Min(left, limit);
}

/*
 * Sends a longer text.  Its first piece goes last, under the name and with the number of the
 * others, so that it shows them complete.  Those are named by the prefix and their number,
 * which together may take 12 bytes.  The text must begin with so many bytes of ASCII.
 */
void
txc_send_pieces(const char *name, const char *prefix, const char *text, int ascii_length)
{
	int			left = strlen(text);
	const char *first_non_ascii = text + ascii_length;
	int			first_length = piece_length(text, left, takes_long_pieces ? LONG_PIECE : FIRST_PIECE,
											first_non_ascii);
	int			count = 0;
	char		numbered[16];
	char	   *number = stpcpy(numbered, prefix);
	char		first[4 + LONG_PIECE];

	left -= first_length;
	for (const char *at = text + first_length; left > 0;)
	{
		int			length = piece_length(at, left, takes_long_pieces ? LONG_PIECE : PIECE, first_non_ascii);

		*txc_write_hex(number, ++count, 1) = '\0';
		send_status(numbered, at, length);
		at += length;
		left -= length;
	}
	memcpy(txc_write_hex(first, count, 4), text, first_length);
	send_status(name, first, 4 + first_length);
}
