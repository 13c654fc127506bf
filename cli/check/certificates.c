#include <errno.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdio.h>
#include <string.h>

#include "cli/check/remarks.h"

/* Without one, OpenSSL would ask the terminal. */
static char no_passphrase[] = "";

static BIO *open_file(check_report *found, const char *path)
{
    BIO *file = BIO_new_file(path, "r");
    if (file == NULL)
        report_add(found, REMARK_ERROR, "%s cannot be read: %s.", path, strerror(errno));
    return file;
}

static X509 *read_certificate(check_report *found, const char *path)
{
    BIO *file = open_file(found, path);
    X509 *certificate = file != NULL ? PEM_read_bio_X509(file, NULL, NULL, no_passphrase) : NULL;
    if (file != NULL && certificate == NULL)
        report_add(found, REMARK_ERROR, "%s holds no certificate in PEM.", path);
    BIO_free(file);
    return certificate;
}

static EVP_PKEY *read_key(check_report *found, const char *path)
{
    BIO *file = open_file(found, path);
    EVP_PKEY *key = file != NULL ? PEM_read_bio_PrivateKey(file, NULL, NULL, no_passphrase) : NULL;
    if (file != NULL && key == NULL)
        report_add(found, REMARK_ERROR, "%s holds no private key in PEM, or one with a passphrase.",
                   path);
    BIO_free(file);
    return key;
}

void check_expiry(check_report *found, const char *what, wall_time expires)
{
    int64_t left_ms = expires.unix_ms - clock_wall().unix_ms;
    if (expires.unix_ms == 0)
        return;
    if (left_ms <= 0)
        report_add(found, REMARK_ERROR, "%s expired on %.10s.", what,
                   wall_time_format(expires).text);
    else
        report_add(found, left_ms < DAYS(30).ms ? REMARK_WARNING : REMARK_OK,
                   "%s expires on %.10s.", what, wall_time_format(expires).text);
}

void check_identity(check_report *found, const char *what, const char *certificate, const char *key)
{
    if (certificate[0] == '\0')
        return;
    X509 *public_half = read_certificate(found, certificate);
    EVP_PKEY *private_half = read_key(found, key);
    struct tm end;
    if (public_half != NULL && private_half != NULL &&
        X509_check_private_key(public_half, private_half) != 1)
        report_add(found, REMARK_ERROR, "%s is not the key of %s.", key, certificate);
    if (public_half != NULL && ASN1_TIME_to_tm(X509_get0_notAfter(public_half), &end) == 1)
        check_expiry(found, what, (wall_time){ (int64_t)timegm(&end) * 1000 });
    X509_free(public_half);
    EVP_PKEY_free(private_half);
    ERR_clear_error();
}

void check_authorities(check_report *found, const char *path)
{
    if (path[0] != '\0')
        X509_free(read_certificate(found, path));
    ERR_clear_error();
}
